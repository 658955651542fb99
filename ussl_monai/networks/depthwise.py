"""A depthwise convolution that trains fast on small feature maps."""

import torch
from torch import nn
from torch.nn import functional


class DepthwiseConv(nn.Module):
    """Takes over the weight of a square, bias-free depthwise `conv`, and gives the same result.

    On a CPU, the weight gradient leaves oneDNN's fast kernel when the map has fewer rows than the
    filter, as an M-mode's last maps do. Padding the rows beforehand keeps it there.
    """

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.weight = conv.weight
        self.stride = conv.stride[0]
        self.margin = conv.kernel_size[0] // 2

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        rows = self.margin
        if self.training and maps.is_cpu and maps.shape[2] <= 2 * self.margin:
            maps, rows = functional.pad(maps, [0, 0, rows, rows]), 0
        padding = [rows, self.margin]
        return functional.conv2d(maps, self.weight, None, self.stride, padding, groups=len(self.weight))
