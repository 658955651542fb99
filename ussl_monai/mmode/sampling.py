"""Small copies of a clip, which keep the cost of a search independent of the clip's size."""

import cv2
import numpy as np

BLANK_SHARE = 0.1  # A frame with less than this share of another's light shows no scan.


def as_clip(frames: np.ndarray) -> np.ndarray:
    """Checked frames (T, H, W); one frame (H, W) becomes a clip of one."""
    if frames.dtype != np.uint8 or frames.ndim not in (2, 3) or frames.size == 0:
        raise ValueError(
            f"Expected grey uint8 frames of shape (T, H, W), got {frames.dtype} of shape {frames.shape}."
        )
    return frames if frames.ndim == 3 else frames[None]


def sample_frames(frames: np.ndarray, count: int) -> list[np.ndarray]:
    """At most `count` evenly spaced frames of a clip (T, H, W), less any black ones among them."""
    picks = np.linspace(0, len(frames) - 1, min(count, len(frames))).round().astype(int)
    greys = frames[picks, ::8, ::8].mean(axis=(1, 2))
    return [np.ascontiguousarray(frames[pick]) for pick in picks[greys >= BLANK_SHARE * greys.max()]]


def sum_over_time(frames: np.ndarray) -> np.ndarray:
    """Of uint8 frames (T, ...), in the narrowest type that holds it, which is the fastest."""
    return frames.sum(axis=0, dtype=np.min_scalar_type(255 * len(frames)))


def resize(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """A float32 copy of the given size, averaged where it shrinks."""
    shrinks = height <= image.shape[0] and width <= image.shape[1]
    mode = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return cv2.resize(image.astype(np.float32, copy=False), (width, height), interpolation=mode)
