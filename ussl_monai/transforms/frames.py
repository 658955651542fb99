"""From a clip to frames at the network's size, and from its output back to the clip's."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from monai.transforms import Transform
from numpy.typing import NDArray
from torch.nn import functional

from ussl_monai.io import Clip
from ussl_monai.mmode.resample import resize

PREVIEWS = 6


@dataclass(frozen=True)
class Original:
    """What is needed of a source once its frames are resized.

    Attributes:
        clip: Its geometry. The frames have the right shape but no pixels, and take no memory.
        canvas: The (rows, columns) that a frame was padded to.
        previews: A few whole frames, by index, for pictures.
    """

    clip: Clip
    canvas: tuple[int, int]
    previews: dict[int, NDArray[np.uint8]]

    def fit(self, frame: NDArray[np.uint8], size: Sequence[int]) -> NDArray[np.uint8]:
        padding = [(0, whole - part) for whole, part in zip(self.canvas, frame.shape, strict=True)]
        return resize(np.pad(frame, padding), size[0], size[1])

    def restore(self, maps: torch.Tensor) -> torch.Tensor:
        """The reverse of `fit`, for maps (N, C, H, W)."""
        _, rows, columns = self.clip.frames.shape
        return functional.interpolate(maps, self.canvas, mode="bilinear")[..., :rows, :columns]


class FitFramesd(Transform):
    """Replace the `Clip` under `"image"` by uint8 frames (N, *size), and add its `"original"`.

    Takes the frames listed under `"frames"`, or else all.

    Args:
        pad: Pad right and bottom to the proportions of `size` first. Otherwise frames are stretched.
    """

    def __init__(self, *, size: Sequence[int] = (224, 224), pad: bool = True) -> None:
        self.size = (size[0], size[1])
        self.pad = pad

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        clip: Clip = data["image"]
        count, rows, columns = clip.frames.shape
        if self.pad:
            rows, columns = (
                max(rows, math.ceil(columns * self.size[0] / self.size[1])),
                max(columns, math.ceil(rows * self.size[1] / self.size[0])),
            )
        candidates = np.array_split(list(data.get("truth") or range(count)), PREVIEWS)
        shown = [int(part[len(part) // 2]) for part in candidates if len(part)]
        original = Original(
            replace(clip, frames=np.broadcast_to(np.uint8(0), clip.frames.shape)),
            (rows, columns),
            {index: clip.frames[index].copy() for index in shown},
        )
        indices = data.get("frames", range(count))
        fitted = (original.fit(clip.frames[index], self.size) for index in indices)
        frames = np.fromiter(fitted, (np.uint8, self.size), len(indices))
        return {**data, "image": frames, "original": original}


class SelectFramesd(Transform):
    """List under `"frames"` every `step`th frame or, with no `step`, the labelled ones."""

    def __init__(self, *, step: int | None = None) -> None:
        self.step = step

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        frames = range(0, len(data["image"].frames), self.step) if self.step else data["truth"]
        return {**data, "frames": list(frames)}


class FitLabeld(Transform):
    """Add `"label"`, uint8 (N, classes, H, W): how much of each fitted pixel a class covers, of 255.

    Shares, unlike the nearest label, keep an outline's place to within a fraction of a pixel.
    """

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        fit, size = data["original"].fit, data["image"].shape[-2:]
        label = [
            [
                fit((data["truth"][frame] == index + 1) * np.uint8(255), size)
                for index in range(data["classes"])
            ]
            for frame in data["frames"]
        ]
        return {**data, "label": np.array(label)}
