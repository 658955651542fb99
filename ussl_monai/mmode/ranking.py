"""The order in which columns become M-modes (VanBerlo et al. 2023, section 3.1.1)."""

import numpy as np

from ussl_monai.mmode.sampling import as_clip


def rank_columns(frames: np.ndarray, beam: np.ndarray, x0: int, x1: int) -> np.ndarray:
    """The columns in [x0, x1), brightest first by total intensity over depth and time inside `beam`.

    Bounds that reach past the frame are cut to it, and ties go to the leftmost column.
    """
    x0, x1 = max(x0, 0), max(x1, 0)
    over_time = as_clip(frames)[:, :, x0:x1].sum(axis=0, dtype=np.uint32)
    totals = over_time.sum(axis=0, dtype=np.int64, where=beam[:, x0:x1].astype(bool))
    return x0 + np.argsort(-totals, kind="stable")
