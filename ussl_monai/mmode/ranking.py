"""The order in which columns become M-modes (VanBerlo et al. 2023, section 3.1.1)."""

import math

import numpy as np

from ussl_monai.mmode.sampling import as_clip, sum_over_time


def rank_columns(frames: np.ndarray, beam: np.ndarray, x0: int, x1: int) -> np.ndarray:
    """The columns in [x0, x1), brightest first by total intensity over depth and time inside `beam`.

    Bounds that reach past the frame are cut to it, and ties go to the leftmost column.
    """
    x0, x1 = max(x0, 0), max(x1, 0)
    over_time = sum_over_time(as_clip(frames)[:, :, x0:x1])
    totals = over_time.sum(axis=0, dtype=np.int64, where=beam[:, x0:x1].astype(bool))
    return x0 + np.argsort(-totals, kind="stable")


def brightest(ranked: np.ndarray, share: float) -> np.ndarray:
    """The first `share` of ranked columns, and at least a pair."""
    return ranked[: max(2, math.ceil(share * len(ranked)))]


def along_line(ranked: np.ndarray, points: int) -> np.ndarray:
    """The brightest of ranked columns, and `points` that are evenly spaced from end to end, still ranked."""
    spaced = np.argsort(ranked)[np.linspace(0, len(ranked) - 1, points).round().astype(int)]
    return ranked[np.union1d(spaced, [0])]
