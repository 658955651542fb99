"""Barlow Twins (Zbontar et al., 2021)."""

import torch
from torch import nn
from torch.nn import functional


def cross_correlation(z_a: torch.Tensor, z_b: torch.Tensor) -> torch.Tensor:
    """(D, D) correlation over the batch between the features of two views."""
    z_a, z_b = (functional.batch_norm(z, None, None, training=True) for z in (z_a, z_b))
    return z_a.T @ z_b / len(z_a)


class BarlowTwinsLoss(nn.Module):
    """Invariance plus weighted redundancy, on embeddings (B, D).

    MONAI's version divides by B - 1 in the deviation and by B in the product, so identical views
    correlate at (B - 1) / B and its target of 1 moves out of reach with the batch size.
    """

    def __init__(self, *, redundancy_weight: float = 0.005) -> None:
        super().__init__()
        self.redundancy_weight = redundancy_weight

    def forward(self, z_a: torch.Tensor, z_b: torch.Tensor) -> torch.Tensor:
        correlation = cross_correlation(z_a, z_b)
        invariance = (1 - correlation.diagonal()).square().sum()
        redundancy = correlation.square().fill_diagonal_(0).sum()
        return invariance + self.redundancy_weight * redundancy
