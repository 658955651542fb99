"""How well hidden pixels are restored (section II-B).

Each loss takes a network's output (B, 2, H, W), which is a reconstruction of 0 to 1 and then its mask, and
the images (B, 1, H, W) in grey levels. It averages over the hidden pixels of the whole batch, in float32.
"""

import torch
from torch import nn


def hidden_pixels(output: torch.Tensor, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The reconstruction and the truth, each (B, H * W) on a scale of 0 to 1, and 0 where not hidden."""
    if output.dim() != 4 or output.shape[1] != 2 or output[:, 1:].shape != images.shape:
        raise ValueError(
            "Expected a reconstruction with its mask (B, 2, H, W) and images (B, 1, H, W), "
            f"not {list(output.shape)} and {list(images.shape)}."
        )
    hidden = output[:, 1:] > 0
    restored = torch.where(hidden, output[:, :1].float(), 0)
    truth = torch.where(hidden, images.float() / 255, 0)
    return restored.flatten(1), truth.flatten(1)


def _errors(output: torch.Tensor, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    restored, truth = hidden_pixels(output, images)
    return restored - truth, output[:, 1].count_nonzero().clamp(min=1)


class MaskedMSELoss(nn.Module):
    """Mean squared error: MAE's own loss (models B and C)."""

    def forward(self, output: torch.Tensor, images: torch.Tensor) -> torch.Tensor:
        errors, count = _errors(output, images)
        return errors.square().sum() / count


class MaskedRMSEMAELoss(nn.Module):
    """Root mean squared error plus mean absolute error (models D and E)."""

    def forward(self, output: torch.Tensor, images: torch.Tensor) -> torch.Tensor:
        errors, count = _errors(output, images)
        # The root has no gradient at a perfect reconstruction.
        mean_square = (errors.square().sum() / count).clamp(min=1e-20)
        return mean_square.sqrt() + errors.abs().sum() / count
