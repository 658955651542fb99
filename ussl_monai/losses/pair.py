"""Fitting a loss on two embeddings into a MONAI trainer."""

from collections.abc import Callable

import torch
from torch import nn


class PairObjective(nn.Module):
    """Call `loss(z_a, z_b)` on embeddings (B, 2, D), ignoring the trainer's target.

    It runs in float32 under mixed precision: in half precision SimCLR overflows at a temperature
    of 0.1, and the other two sum many small squares.
    """

    def __init__(self, loss: Callable[[torch.Tensor, torch.Tensor], torch.Tensor]) -> None:
        super().__init__()
        self.loss = loss

    def forward(self, embeddings: torch.Tensor, target: None = None) -> torch.Tensor:
        with torch.autocast(embeddings.device.type, enabled=False):
            return self.loss(*embeddings.float().unbind(dim=1))
