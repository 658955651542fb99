"""The order in which columns become M-modes."""

import numpy as np


def rank_columns(frames: np.ndarray, beam: np.ndarray, x0: int, x1: int) -> np.ndarray:
    """The columns in [x0, x1), brightest first by total intensity over depth and time inside `beam`.

    Bounds that reach past the frame are cut to it, and ties go to the leftmost column.
    """
    x0, x1 = max(x0, 0), max(min(x1, frames.shape[2]), 0)
    over_time = frames[:, :, x0:x1].sum(axis=0, dtype=np.uint32)
    totals = (over_time * beam[:, x0:x1]).sum(axis=0, dtype=np.int64)
    return x0 + np.argsort(-totals, kind="stable")
