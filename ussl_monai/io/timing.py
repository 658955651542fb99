"""The two timing fields of a `Clip`."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Timing = tuple[float, NDArray[np.float64]] | tuple[None, None]
UNKNOWN: Timing = (None, None)


def from_rate(fps: float | None, count: int) -> Timing:
    """Evenly spaced frames; unknown unless `fps` is a positive number."""
    if fps is None or not 0 < fps < np.inf:
        return UNKNOWN
    return fps, np.arange(count) / fps


def from_times(times_s: ArrayLike) -> Timing:
    """Timing from each frame's timestamp; unknown unless they run forwards."""
    times = np.asarray(times_s, np.float64)
    times = times - times[0]
    steps = np.diff(times)
    if not 0 < times[-1] < np.inf or not (steps >= 0).all():
        return UNKNOWN
    # Rounded so that 25 fps is not 24.999999999, which would make a 3 s clip fall short of 3 s.
    fps = round(len(steps) / float(times[-1]), 9)
    return (fps, times) if steps.all() else from_rate(fps, len(times))
