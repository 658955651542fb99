"""Decoded samples become 8-bit grey frames in one array."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

from ussl_monai.io.errors import Refusal
from ussl_monai.io.limits import check_size


def luma(rgb: NDArray) -> NDArray:
    """BT.601 luma of (H, W, 3), in the same dtype."""
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def look_up(table: NDArray[np.uint8], values: NDArray) -> NDArray:
    """`table[values]`; for bytes, OpenCV is several times faster than indexing."""
    return cv2.LUT(values, table[:256]) if values.dtype == np.uint8 else table[values]


def to_8_bits(values: NDArray, bits: int) -> NDArray:
    """Scale the range of the low `bits` bits, signed or not as the dtype is, to 0..255."""
    if values.dtype == np.uint8 and bits == 8:
        return values
    top = (1 << bits) - 1
    offset = 1 << (bits - 1) if values.dtype.kind == "i" else 0
    return np.rint(((values.astype(np.int64) + offset) & top) * (255 / top)).astype(np.uint8)


def stack(frames: Iterable[NDArray], capacity: int) -> NDArray[np.uint8]:
    """Gather at most `capacity` (H, W) frames, holding only one beside the result."""
    clip = None
    count = 0
    for count, frame in enumerate(frames, 1):
        if clip is None:
            check_size(capacity, *frame.shape)
            clip = np.empty((capacity, *frame.shape), np.uint8)
        if frame.shape != clip.shape[1:]:
            raise Refusal(f"the picture changes size at frame {count}", "Export each part as its own clip")
        if count > capacity:
            raise Refusal(f"the file is damaged: it holds more than its {capacity} indexed frames")
        clip[count - 1] = frame
    if clip is None:
        raise Refusal("the file is damaged: no frame can be decoded")
    return clip[:count]
