"""TransUNet's cascaded upsampler, and the head that ends it."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional

from ussl_monai.io import InputError


def _convolution(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)
    )


def _double(maps: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(maps, scale_factor=2.0, mode="bilinear")


@torch.jit.unused
def _compact_gradient(maps: torch.Tensor) -> None:
    """That of a joined map is a slice, on which upsampling's backward pass takes four times as long."""
    if maps.requires_grad:
        maps.register_hook(lambda gradient: gradient.contiguous(memory_format=torch.channels_last))


class CascadeDecoder(nn.Module):
    """The encoder's four maps to features (B, channels[-1], H, W), or at half that size with three blocks.

    Each block doubles the size, joins the skip of that size if there is one, and convolves twice.
    """

    def __init__(self, encoder_channels: Sequence[int], *, bridge: int, channels: Sequence[int]) -> None:
        super().__init__()
        if len(channels) not in (3, 4):
            raise InputError(
                f"decoder_channels is {list(channels)}. Give four numbers, or three to stop at half size."
            )
        self.features = channels[-1]
        self.half_size = len(channels) == 3
        self.bridge = _convolution(encoder_channels[-1], bridge)
        skips = [*reversed(encoder_channels[:-1]), 0]
        self.blocks = nn.ModuleList(
            nn.Sequential(_convolution(inputs + skip, outputs), _convolution(outputs, outputs))
            for inputs, skip, outputs in zip([bridge, *channels], skips, channels, strict=False)
        )

    def forward(self, maps: list[torch.Tensor]) -> torch.Tensor:
        features = self.bridge(maps[3])
        for index, block in enumerate(self.blocks):
            features = _double(features)
            if index < 3:
                if not torch.jit.is_scripting():
                    _compact_gradient(features)
                features = torch.cat([features, maps[2 - index]], dim=1)
            features = block(features)
        return features


class PixelHead(nn.Conv2d):
    """The features of `decoder` to float32 values (B, outputs, H, W) at the image's size."""

    def __init__(self, decoder: CascadeDecoder, outputs: int) -> None:
        super().__init__(decoder.features, outputs, 3, padding=1)
        self.half_size = decoder.half_size

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        values = functional.conv2d(features, self.weight, self.bias, padding=1).float().contiguous()
        return _double(values) if self.half_size else values
