"""Activation checkpointing: less memory for a second forward pass, with the same results."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

_CONTAINERS = (nn.Sequential, nn.ModuleList, nn.ModuleDict)


def checkpoint_blocks(network: nn.Module) -> None:
    """Have each block keep only its input for the backward pass. The weights keep their names.

    A block is a composite module in a stack, such as an inverted residual or a transformer layer.
    """
    for child in network.children():
        if isinstance(network, _CONTAINERS) and _is_block(child):
            child.forward = partial(_forward, child)
        else:
            checkpoint_blocks(child)


def _is_block(module: nn.Module) -> bool:
    """It is more than one layer, and holds no stack of further blocks."""
    stacks = [stack for stack in module.modules() if isinstance(stack, _CONTAINERS)]
    nested = any(_is_block(child) for stack in stacks for child in stack.children())
    return len(list(module.parameters())) > 2 and not nested


def _forward(block: nn.Module, *inputs: Any, **options: Any) -> Any:
    forward = partial(type(block).forward, block, **options)
    if not (block.training and torch.is_grad_enabled()):
        return forward(*inputs)
    return checkpoint(
        forward, *inputs, use_reentrant=False, context_fn=lambda: (nullcontext(), _spare_statistics(block))
    )


@contextmanager
def _spare_statistics(block: nn.Module) -> Iterator[None]:
    """The second pass updates copies, or batch norm would count each batch twice."""
    buffers = [(owner, *named) for owner in block.modules() for named in owner.named_buffers(recurse=False)]
    for owner, name, values in buffers:
        setattr(owner, name, values.clone())
    try:
        yield
    finally:
        for owner, name, values in buffers:
            setattr(owner, name, values)
