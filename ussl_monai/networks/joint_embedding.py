"""The network that is pretrained (figure 1, step 1)."""

import torch
from torch import nn


class Projector(nn.Sequential):
    """Three layers: linear, batch norm and ReLU twice, then a bare linear."""

    def __init__(self, features: int, *, width: int = 128) -> None:
        super().__init__(
            nn.Linear(features, width, bias=False),
            nn.BatchNorm1d(width),
            nn.ReLU(inplace=True),
            nn.Linear(width, width, bias=False),
            nn.BatchNorm1d(width),
            nn.ReLU(inplace=True),
            nn.Linear(width, width),
        )


class JointEmbedding(nn.Module):
    """Pairs (B, 2, C, H, W) to embeddings (B, 2, D). Each view has its own batch-norm statistics."""

    transferred = ("encoder",)

    def __init__(self, encoder: nn.Module, projector: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder
        self.projector = projector

    def forward(self, pairs: torch.Tensor) -> torch.Tensor:
        return torch.stack([self.projector(self.encoder(view)) for view in pairs.unbind(dim=1)], dim=1)
