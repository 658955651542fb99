"""Frozen pictures."""

import numpy as np


def is_frozen(frames: np.ndarray) -> bool:
    """Whether uint8 frames (T, H, W) show a frozen picture."""
    small = frames[:, ::4, ::4]
    return len(frames) < 2 or bool(((small[1:] != small[:-1]).mean(axis=(1, 2)) > 0.02).mean() < 0.15)
