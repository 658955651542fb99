"""Which pixels a masked pretraining method hides."""

import torch

from ussl_monai.io import InputError


def checked_ratio(mask_ratio: float) -> float:
    if not 0 < mask_ratio < 1:
        raise InputError(f"mask_ratio is {mask_ratio}. Give the share to hide, above 0 and below 1.")
    return mask_ratio


def count_hidden(cells: int, ratio: float) -> int:
    """At least one cell is hidden, and one shown if there are two."""
    return max(1, min(round(ratio * cells), cells - 1))


def draw_mask(images: torch.Tensor, *, cell: int, ratio: float) -> torch.Tensor:
    """Booleans (B, 1, H, W) that hide `ratio` of each image's square cells, drawn from torch's generator.

    The last row and column of cells may be cut short.
    """
    batch, _, height, width = images.shape
    rows, columns = -(-height // cell), -(-width // cell)
    cells = rows * columns
    chosen = torch.rand(batch, cells, device=images.device).argsort(dim=1) < count_hidden(cells, ratio)
    return enlarge(chosen.view(batch, 1, rows, columns), cell)[:, :, :height, :width]


def checked_mask(hidden: torch.Tensor, images: torch.Tensor) -> torch.Tensor:
    """A caller's mask, of booleans or of 0 and 1, as booleans."""
    if hidden.shape != images.shape:
        raise ValueError(
            f"The mask is {list(hidden.shape)}, and must match the images: {list(images.shape)}."
        )
    return hidden.to(images.device, torch.bool)


def enlarge(cells: torch.Tensor, cell: int) -> torch.Tensor:
    """(B, 1, rows, columns) to (B, 1, rows * cell, columns * cell)."""
    return cells.repeat_interleave(cell, dim=2).repeat_interleave(cell, dim=3)
