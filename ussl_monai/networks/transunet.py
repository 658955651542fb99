"""TransUNet (Chen et al., 2021), the network that segments (section II-C)."""

from collections.abc import Sequence

import torch
from torch import nn

from ussl_monai.networks.cascade_decoder import CascadeDecoder, PixelHead
from ussl_monai.networks.hybrid_encoder import HybridEncoder


class TransUNet(nn.Module):
    """Grey levels (B, 1, H, W) of 0 to 255 to float32 logits (B, out_channels, H, W).

    H and W are any multiples of 16. The defaults are the paper's size. The weights start random:
    `encoder.load_imagenet` fetches ImageNet's. `threshold`, a probability, is a buffer so that it travels
    with the weights.

    Args:
        backbone: The timm name of the R50 + ViT hybrid, or of a CNN with maps at strides 2, 4, 8 and 16.
        width: The length of a token.
        bridge: The channels between the transformer and the first upsampling.
        decoder_channels: One for each doubling. With three, the logits make the last one themselves.
        grid: The (rows, columns) of learnt positions, best H/16 and W/16. Other sizes interpolate them.
    """

    threshold: torch.Tensor

    def __init__(
        self,
        *,
        out_channels: int = 1,
        backbone: str = "vit_base_r50_s16_224.orig_in21k",
        width: int = 768,
        layers: int = 12,
        heads: int = 12,
        bridge: int = 512,
        decoder_channels: Sequence[int] = (256, 128, 64, 16),
        grid: Sequence[int] = (14, 14),
    ) -> None:
        super().__init__()
        self.arguments = {
            "out_channels": out_channels,
            "backbone": backbone,
            "width": width,
            "layers": layers,
            "heads": heads,
            "bridge": bridge,
            "decoder_channels": list(decoder_channels),
            "grid": list(grid),
        }
        self.encoder = HybridEncoder(backbone=backbone, width=width, layers=layers, heads=heads, grid=grid)
        self.decoder = CascadeDecoder(self.encoder.channels, bridge=bridge, channels=decoder_channels)
        self.head = PixelHead(self.decoder, out_channels)
        self.register_buffer("threshold", torch.tensor(0.5))
        # The maps are channels-last throughout; filters in another layout would be copied at each step.
        self.to(memory_format=torch.channels_last)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.head(self.decoder(self.encoder(images)))
