"""The feature extractor of section 3.2.1."""

from pathlib import Path

import timm
import torch
from torch import nn

from ussl_monai.networks.inverted_residual import InvertedResidual, SeparableConv, without_activation

STAGES = 6
# ImageNet's statistics, averaged over the colours, in grey levels.
MEAN, DEVIATION = 0.449 * 255, 0.226 * 255


class EfficientNetEncoder(nn.Module):
    """EfficientNet-B0 without its last stage: grey levels (B, 1, H, W) of 0 to 255 to features (B, 192).

    It is built on timm's, for its ImageNet weights.

    Args:
        recompute: In training on a CPU, work out the activations of large maps again in the backward pass.
            It takes a little longer and gives the same result in less memory.
    """

    features = 192
    imagenet_weights = "efficientnet_b0.ra_in1k"

    def __init__(self, *, recompute: bool = False) -> None:
        super().__init__()
        whole = timm.create_model(self.imagenet_weights, in_chans=1)
        self.conv_stem: nn.Module = whole.get_submodule("conv_stem")
        self.bn1 = without_activation(whole.get_submodule("bn1"))
        first, *others = list(whole.get_submodule("blocks").children())[:STAGES]
        self.blocks = nn.Sequential(
            nn.Sequential(*(SeparableConv(block, recompute) for block in first.children())),
            *(nn.Sequential(*(InvertedResidual(b, recompute) for b in stage.children())) for stage in others),
        )

    def first_block(self) -> list[nn.Module]:
        """What fine-tuning leaves as it is."""
        return [self.conv_stem, self.bn1, self.blocks[0]]

    def load_imagenet(self, file: Path | None = None) -> None:
        """Load timm's checkpoint from its hub or from `file`, adding up the three colour filters."""
        overlay = {"file": str(file)} if file else None
        whole = timm.create_model(
            self.imagenet_weights, pretrained=True, in_chans=1, pretrained_cfg_overlay=overlay
        )
        weights = whole.state_dict()
        self.load_state_dict({name: weights[name] for name in self.state_dict()})

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        maps = self.conv_stem((images - MEAN) / DEVIATION).contiguous(memory_format=torch.channels_last)
        return self.blocks(self.bn1(maps)).mean(dim=(2, 3))
