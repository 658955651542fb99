"""The score of a reconstruction (section II-D)."""

import torch
from torch.nn import functional

from ussl_monai.losses.reconstruction import hidden_pixels


def masked_cosine_similarity(output: torch.Tensor, images: torch.Tensor) -> torch.Tensor:
    """(B,) cosines between each image's hidden pixels and their reconstruction; 0 if either is all black.

    `output` (B, 2, H, W) is a reconstruction and its mask, and `images` (B, 1, H, W) are grey levels. The
    pixels are not centred, so a flat grey already scores well above 0.
    """
    return functional.cosine_similarity(*hidden_pixels(output.detach(), images), dim=1)
