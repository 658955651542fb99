"""SimMIM (Xie et al., 2022) of the whole TransUNet, the next step that section IV proposes."""

import torch
from torch import nn

from ussl_monai.io import InputError
from ussl_monai.networks.cascade_decoder import PixelHead
from ussl_monai.networks.hybrid_encoder import token_grid
from ussl_monai.networks.masking import checked_mask, checked_ratio, draw_mask
from ussl_monai.networks.transformer import DEVIATION
from ussl_monai.networks.transunet import TransUNet


class SimMIM(nn.Module):
    """Grey levels (B, 1, H, W) to (B, 2, H, W): a reconstruction of 0 to 1, then the mask (1 is hidden).

    It trains `network.encoder` and `network.decoder` in place. Pixels are hidden before the CNN, so neither
    the skips nor the batch statistics can leak them. They become the grey that normalises to zero: black
    would pass for an acoustic shadow.

    Args:
        cell: The side of a masked square, in pixels; at most half the image's longer side.
        freeze_backbone: Keep the CNN's weights. Short pretraining can cost it more of ImageNet than it gains.

    Attributes:
        transferred: The submodules that fine-tuning takes over, named as in TransUNet.
    """

    transferred: tuple[str, ...] = ("encoder", "decoder")

    def __init__(
        self, network: TransUNet, *, mask_ratio: float = 0.6, cell: int = 32, freeze_backbone: bool = False
    ) -> None:
        super().__init__()
        if cell < 1:
            raise InputError(f"cell is {cell}. Give the side of a masked square in pixels, such as 32.")
        self.mask_ratio = checked_ratio(mask_ratio)
        self.cell = cell
        self.encoder = network.encoder
        if freeze_backbone:
            self.encoder.backbone.requires_grad_(False)
        self.decoder = network.decoder
        self.reconstructor = PixelHead(self.decoder, 1)
        # A flat first picture keeps the first gradients from undoing pretrained features.
        nn.init.normal_(self.reconstructor.weight, std=DEVIATION / 10)

    def forward(self, images: torch.Tensor, hidden: torch.Tensor | None = None) -> torch.Tensor:
        """A given `hidden` (B, 1, H, W) may cover any pixels."""
        token_grid(images)
        if hidden is None:
            # One cell would hide the whole image, and batch norm's gradient overflows on a flat one.
            cell = min(self.cell, max(images.shape[-2:]) // 2)
            hidden = draw_mask(images, cell=cell, ratio=self.mask_ratio)
        else:
            hidden = checked_mask(hidden, images)
        masked = torch.where(hidden, self.encoder.mean, images)
        pictures = self.reconstructor(self.decoder(self.encoder(masked)))
        return torch.cat([pictures, hidden.float()], dim=1)
