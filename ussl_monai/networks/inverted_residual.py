"""EfficientNet's blocks. Each takes over the layers of timm's, and gives the same in less time and memory."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from ussl_monai.networks.depthwise import DepthwiseConv

# Values in a batch of maps. Fewer are not worth recomputing.
LARGE = 2**21


class SqueezeExcite(nn.Module):
    def __init__(self, timms: Any) -> None:
        super().__init__()
        self.conv_reduce: nn.Module = timms.conv_reduce
        self.conv_expand: nn.Module = timms.conv_expand

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        # A mean's gradient is written out in full and channels first, where a sum's is only broadcast.
        if self.training:
            means = maps.sum(dim=(2, 3), keepdim=True) / (maps.shape[2] * maps.shape[3])
        else:
            means = maps.mean(dim=(2, 3), keepdim=True)
        return maps * self.conv_expand(functional.silu(self.conv_reduce(means))).sigmoid()


class _Block(nn.Module):
    def __init__(self, recompute: bool) -> None:
        super().__init__()
        self.recompute = recompute

    def _activate_then(self, maps: torch.Tensor, *layers: nn.Module) -> torch.Tensor:
        """To `recompute`, only `maps` are kept for the backward pass.

        The second pass stops as soon as the last layer, if it is torch's own convolution, has its input.
        """

        def run(maps: torch.Tensor) -> torch.Tensor:
            # Autograd would copy the maps before it let them change in place.
            maps = functional.silu(maps, inplace=not self.training)
            for layer in layers:
                maps = layer(maps)
            return maps

        if self.recompute and self.training and maps.is_cpu and maps.requires_grad and maps.numel() >= LARGE:
            return checkpoint(run, maps, use_reentrant=False, preserve_rng_state=False)
        return run(maps)


class SeparableConv(_Block):
    """The first block. It takes the stem's maps before their activation."""

    def __init__(self, timms: Any, recompute: bool) -> None:
        super().__init__(recompute)
        self.conv_dw = DepthwiseConv(timms.conv_dw)
        self.bn1 = without_activation(timms.bn1)
        self.se = SqueezeExcite(timms.se)
        self.conv_pw: nn.Module = timms.conv_pw
        self.bn2: nn.Module = timms.bn2

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        maps = self.bn1(self._activate_then(maps, self.conv_dw))
        return self.bn2(self._activate_then(maps, self.se, self.conv_pw))


class InvertedResidual(_Block):
    """Each of the other blocks."""

    def __init__(self, timms: Any, recompute: bool) -> None:
        super().__init__(recompute)
        self.conv_pw: nn.Module = timms.conv_pw
        self.bn1 = without_activation(timms.bn1)
        self.conv_dw = DepthwiseConv(timms.conv_dw)
        self.bn2 = without_activation(timms.bn2)
        self.se = SqueezeExcite(timms.se)
        self.conv_pwl: nn.Module = timms.conv_pwl
        self.bn3: nn.Module = timms.bn3
        self.has_skip: bool = timms.has_skip

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        wide = self.bn2(self._activate_then(self.bn1(self.conv_pw(maps)), self.conv_dw))
        narrow = self.bn3(self._activate_then(wide, self.se, self.conv_pwl))
        return narrow.add_(maps) if self.has_skip else narrow


def without_activation(norm: Any) -> nn.Module:
    """timm's batch norms end in one."""
    norm.act = nn.Identity()
    return norm
