"""VICReg (Bardes et al., 2022)."""

import torch
from torch import nn
from torch.nn import functional


def variance(z: torch.Tensor) -> torch.Tensor:
    """How far each feature's deviation over the batch falls short of 1."""
    return functional.relu(1 - (z.var(dim=0) + 1e-4).sqrt()).mean()


def covariance(z: torch.Tensor) -> torch.Tensor:
    """Squared covariance between different features, for each feature."""
    return z.T.cov().square().fill_diagonal_(0).sum() / z.shape[1]


class VICRegLoss(nn.Module):
    """On embeddings (B, D). The two views' variance terms are averaged and their covariance terms added."""

    def __init__(
        self,
        *,
        invariance_weight: float = 25.0,
        variance_weight: float = 25.0,
        covariance_weight: float = 1.0,
    ) -> None:
        super().__init__()
        self.invariance_weight = invariance_weight
        self.variance_weight = variance_weight
        self.covariance_weight = covariance_weight

    def forward(self, z_a: torch.Tensor, z_b: torch.Tensor) -> torch.Tensor:
        return (
            self.invariance_weight * functional.mse_loss(z_a, z_b)
            + self.variance_weight * (variance(z_a) + variance(z_b)) / 2
            + self.covariance_weight * (covariance(z_a) + covariance(z_b))
        )
