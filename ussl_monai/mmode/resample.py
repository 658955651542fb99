"""Columns of a cine loop as M-mode images."""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.sparse import csr_array


def resize(image: NDArray, rows: int, columns: int) -> NDArray:
    # Pillow widens its filter when it shrinks, so fine speckle does not alias into false motion.
    return np.asarray(Image.fromarray(image).resize((columns, rows), Image.Resampling.BILINEAR))


def _time_weights(times_s: NDArray[np.float64], length: int) -> NDArray[np.float32]:
    """(T, length): interpolation to evenly spaced frames, then resizing, as one matrix."""
    count = len(times_s)
    position = np.interp(np.linspace(times_s[0], times_s[-1], count), times_s, np.arange(count))
    to_even = np.maximum(0, 1 - np.abs(np.arange(count)[:, None] - position))
    return resize(to_even.astype(np.float32), count, length)


def cut_mmodes(
    strips: NDArray[np.uint8], times_s: NDArray[np.float64], size: tuple[int, int]
) -> NDArray[np.uint8]:
    """Turn columns (T, depth, N) into M-modes (N, *size), whose rows are depth and columns even time."""
    frames, depth, count = strips.shape
    rows, length = size
    # Picking columns by an index array leaves them in this order in memory, so nothing is copied.
    by_depth = resize(strips.transpose(2, 0, 1).reshape(-1, depth), count * frames, rows)
    traces = by_depth.reshape(count, frames, rows).transpose(1, 0, 2).astype(np.float32, order="C")
    # A dense product would wake BLAS's threads, which then spin on the cores that decode the next clips.
    resampled = csr_array(_time_weights(times_s, length).T) @ traces.reshape(frames, -1)
    return cv2.transpose(cv2.convertScaleAbs(resampled)).reshape(count, rows, length)
