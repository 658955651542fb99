"""A linear layer that uses the whole width of a CPU's vectors."""

from functools import partial
from typing import Any

import torch
from torch import nn
from torch.nn import functional

# torch multiplies matrices with MKL, which keeps to AVX2 on AMD's processors, where oneDNN is then twice as
# fast. With AVX2 alone the two are level, and on Intel's MKL is ahead. Only AMD's have SSE4a.
_PROCESSOR = torch.cpu.get_capabilities()
_USE_ONEDNN = torch.backends.mkldnn.is_available() and _PROCESSOR.get("avx512_f") and _PROCESSOR.get("sse4a")
# It means nothing to a 1x1 filter, but keeps torch from handing the convolution to MKL on one thread.
_DILATION = 2


class WideLinear(nn.Module):
    """Takes over the weight and bias of `linear`, and gives the same result to within float32 rounding.

    Scripts, traces and exported graphs hold an ordinary linear layer.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        if not torch.jit.is_scripting() and _suits_onednn(tokens):
            return _through_onednn(tokens, self.weight, self.bias)
        return functional.linear(tokens, self.weight, self.bias)


@torch.jit.unused
def _through_onednn(tokens: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    return _AsConvolutions.apply(tokens.flatten(0, -2), weight, bias).unflatten(0, tokens.shape[:-1])


class _AsConvolutions(torch.autograd.Function):
    """Each of the three products as a 1x1 convolution. oneDNN's own weight gradient is a third slower."""

    @staticmethod
    def forward(context: Any, rows: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        context.save_for_backward(rows, weight)
        return _rows(functional.conv2d(_map(rows), _filters(weight), bias, dilation=_DILATION))

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, ...]:
        rows, weight = context.saved_tensors
        transposed = partial(functional.conv_transpose2d, dilation=_DILATION)
        of_rows = _rows(transposed(_map(gradient), _filters(weight)))
        # With the rows as channels, a convolution sums over them.
        of_weight = transposed(rows[None, :, :, None], gradient[:, :, None, None])[0, :, :, 0]
        return of_rows, of_weight, gradient.sum(dim=0)


def _map(rows: torch.Tensor) -> torch.Tensor:
    """(N, C) as one channels-last map (1, C, N, 1), without a copy. `_rows` is the reverse."""
    return rows[None, :, None].permute(0, 3, 1, 2)


def _rows(maps: torch.Tensor) -> torch.Tensor:
    return maps[0, :, :, 0].T


def _filters(weight: torch.Tensor) -> torch.Tensor:
    return weight[:, None, None].permute(0, 3, 1, 2)


@torch.jit.unused
def _suits_onednn(tokens: torch.Tensor) -> bool:
    recorded = torch.jit.is_tracing() or torch.compiler.is_compiling()
    plain = type(tokens) is torch.Tensor and tokens.is_cpu and tokens.dtype == torch.float32
    usable = plain and not recorded and not torch.is_autocast_enabled("cpu")
    return bool(_USE_ONEDNN) and usable and tokens.numel() > 0


def widen_linears(module: nn.Module) -> None:
    """Replace each `nn.Linear` in `module` that has a bias. The weights keep their names."""
    for name, linear in list(module.named_modules()):
        if isinstance(linear, nn.Linear) and linear.bias is not None:
            module.set_submodule(name, WideLinear(linear))
