"""timm's CNNs, cut after stride 16."""

from functools import partial
from typing import Any

import timm
import torch
from timm.layers import ScaledStdConv2d, ScaledStdConv2dSame, StdConv2d, StdConv2dSame
from timm.models import FeatureListNet
from timm.models.resnetv2 import ResNetV2
from torch import nn

from ussl_monai.io import InputError

STRIDES = (2, 4, 8, 16)
_STANDARDISED = (StdConv2d, StdConv2dSame, ScaledStdConv2d, ScaledStdConv2dSame)


def is_hybrid(name: str) -> bool:
    """Whether `name` is a release of the R50 + ViT-B/16 hybrid, and so has a transformer too."""
    return name.startswith("vit_base_r50_s16_")


def build_backbone(name: str) -> tuple[nn.Module, int, list[int]]:
    """A CNN that returns its maps at `STRIDES`, its input channels, and the channels of those maps.

    A plain first convolution takes grey, with its colour filters added up. One that standardises its
    weights would rescale that sum, so it keeps its three channels.
    """
    try:
        known = timm.get_pretrained_cfg(name, allow_unregistered=False) is not None
    except RuntimeError:
        known = False
    if not known:
        raise InputError(f"timm has no model named {name!r}. Choose a backbone such as resnet18.a1_in1k.")
    colours = 3 if is_hybrid(name) else 1
    cnn = _hybrid_resnet() if is_hybrid(name) else _cut(name, colours)
    if colours == 1 and any(isinstance(module, _STANDARDISED) for module in cnn.modules()):
        colours = 3
        cnn = _cut(name, colours)
    if not is_hybrid(name):
        _check(cnn, name, colours)
    return cnn, colours, cnn.feature_info.channels()


def _hybrid_resnet() -> FeatureListNet:
    resnet = ResNetV2(
        layers=[3, 4, 9],
        num_classes=0,
        preact=False,
        stem_type="same",
        conv_layer=partial(StdConv2dSame, eps=1e-8),
    )
    return FeatureListNet(resnet, out_indices=(0, 1, 2, 3), flatten_sequential=True)


def _cut(name: str, colours: int) -> Any:
    """One of timm's feature extractors, which share `feature_info` but no base class."""
    build: partial[Any] = partial(timm.create_model, name, features_only=True, in_chans=colours)
    strides = [level["reduction"] for level in build().feature_info.info]
    if not set(STRIDES) <= set(strides):
        raise _unfit(name, f"has maps at strides {sorted(set(strides))}, not at 2, 4, 8 and 16")
    levels = tuple(strides.index(stride) for stride in STRIDES)
    cnn = build(out_indices=levels)
    if isinstance(cnn, FeatureListNet):
        return cnn
    if isinstance(getattr(cnn, "blocks", None), nn.Sequential):
        # The EfficientNet and MobileNet families keep, and run, the stages after the last one asked for.
        cnn.blocks = cnn.blocks[: cnn.feature_info.info[levels[-1]]["stage"]]
        return cnn
    try:
        return build(out_indices=levels, feature_cls="fx")
    except ValueError as error:
        raise _unfit(name, "cannot be cut after stride 16") from error


@torch.no_grad()
def _check(cnn: nn.Module, name: str, colours: int) -> None:
    for conv in cnn.modules():
        # RepVGG's and MobileOne's stems have one. Its channels-last gradient corrupts memory in torch 2.14.
        pointwise = isinstance(conv, nn.Conv2d) and conv.kernel_size == (1, 1)
        if pointwise and conv.stride != (1, 1) and conv.in_channels == colours:
            raise _unfit(name, "starts with a strided 1x1 convolution, whose training crashes torch on a CPU")
    maps = cnn.eval()(torch.zeros(1, colours, 64, 64))
    cnn.train()
    if [level.shape[2] * stride for level, stride in zip(maps, STRIDES, strict=True)] != [64] * 4:
        raise _unfit(name, "does not pad its convolutions, so its maps cannot serve as skips")


def _unfit(name: str, fault: str) -> InputError:
    return InputError(f"The backbone {name} {fault}. Choose another, such as resnet18.a1_in1k.")
