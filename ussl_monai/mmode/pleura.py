"""The pleural line."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ussl_monai.mmode.beam import find_beam


@dataclass(frozen=True)
class Box:
    """A rectangle in the frames' pixels; `x1` and `y1` are exclusive."""

    x0: int
    x1: int
    y0: int
    y1: int


def locate_pleura(frames: np.ndarray, beam: np.ndarray | None = None) -> Box | None:
    """The box around the pleural line in uint8 frames (T, H, W), or None if there is no line."""
    beam = find_beam(frames) if beam is None else beam
    mean = frames[:: max(1, len(frames) // 8)].mean(axis=0) * beam
    blurred = ndimage.gaussian_filter(mean, (len(mean) / 100, len(mean) / 40))
    if blurred.max() <= 0:
        return None
    labels, _ = ndimage.label(blurred > 0.8 * blurred.max())
    rows, columns = np.nonzero(labels == labels.flat[blurred.argmax()])
    return Box(int(columns.min()), int(columns.max()) + 1, int(rows.min()), int(rows.max()) + 1)
