"""Cutting a clip into segments of equal duration."""

import numpy as np
from numpy.typing import NDArray


def _frame_interval(times_s: NDArray[np.float64]) -> float:
    return float(np.median(np.diff(times_s))) if len(times_s) > 1 else 0.0


def duration_s(times_s: NDArray[np.float64]) -> float:
    """The last frame lasts as long as a typical one."""
    return float(times_s[-1]) + _frame_interval(times_s)


def split_segments(times_s: NDArray[np.float64], segment_s: float) -> list[slice]:
    """The frames of each whole segment; the remainder is dropped (section 3.1).

    Boundaries go to the nearest frame, so that 90 frames of a rounded 33.3 ms are 3 s.
    """
    slack = _frame_interval(times_s) / 2
    count = int((duration_s(times_s) + slack) // segment_s)
    edges = np.searchsorted(times_s, np.arange(count + 1) * segment_s - slack).tolist()
    return [slice(edges[index], edges[index + 1]) for index in range(count)]
