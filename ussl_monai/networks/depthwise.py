"""A depthwise convolution that trains fast on a CPU."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional
from torch.nn.grad import conv2d_weight

# The widest filter that oneDNN's depthwise kernel takes a weight gradient of.
FAST_WIDTH = 3


class DepthwiseConv(nn.Module):
    """Takes over the weight of a square, bias-free depthwise `conv`, and gives the same result."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.weight = conv.weight
        self.stride = conv.stride[0]

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        in_strips = self.training and maps.is_cpu and self._strips_pay(maps.shape[2])
        return (_InStrips.apply if in_strips else _convolve)(maps, self.weight, self.stride)

    def _strips_pay(self, rows: int) -> bool:
        """A stride leaves a quarter of the work, which costs less than the strips' copies."""
        side = self.weight.shape[-1]
        return rows < side or (side > FAST_WIDTH and self.stride == 1)


def _convolve(maps: torch.Tensor, weight: torch.Tensor, stride: int) -> torch.Tensor:
    return functional.conv2d(maps, weight, None, stride, weight.shape[-1] // 2, groups=len(weight))


class _InStrips(torch.autograd.Function):
    """Takes the weight gradient in narrow strips of the filter, each from maps that are padded for it.

    A wider filter, or one that is taller than the map, would get a general and far slower kernel.
    """

    @staticmethod
    def forward(context: Any, maps: torch.Tensor, weight: torch.Tensor, stride: int) -> torch.Tensor:
        context.save_for_backward(maps, weight)
        context.stride = stride
        return _convolve(maps, weight, stride)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, None]:
        maps, weight = context.saved_tensors
        channels, _, side, _ = weight.shape
        margin, strips = side // 2, []
        for start in range(0, side, FAST_WIDTH):
            stop = min(start + FAST_WIDTH, side)
            padded = functional.pad(maps, [margin - start, margin - (side - stop), margin, margin])
            shape = (channels, 1, side, stop - start)
            strips.append(conv2d_weight(padded, shape, gradient, context.stride, groups=channels))
        # `conv2d_input` is not given the maps, and would leave their channels-last layout.
        geometry = ([context.stride] * 2, [margin] * 2, [1, 1], False, [0, 0], channels)
        wanted = (True, False, False)
        of_maps, *_ = torch.ops.aten.convolution_backward(gradient, maps, weight, None, *geometry, wanted)
        return of_maps, torch.cat(strips, dim=-1), None
