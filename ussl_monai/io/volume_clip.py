"""A volume becomes a `Clip`: its first axis is the column, its second the row."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ussl_monai.io import grey, timing
from ussl_monai.io.clip import Clip
from ussl_monai.io.errors import Refusal
from ussl_monai.io.grid import Grid
from ussl_monai.io.volume import Volume


def read_volume(volume: Volume) -> Clip:
    to_grey = _grey_scale(volume)
    frames = grey.stack(map(to_grey, volume.planes()), volume.size[2])
    fps, times = timing.from_rate(round(1 / volume.step_s, 9) if volume.step_s else None, len(frames))
    grid = volume.grid or Grid()
    # Rounded, because NIfTI stores 32 bits. A spacing of 1 stands for "unknown", as in DICOM.
    column, row = (float(f"{step:.6g}") for step in grid.spacing[:2])
    return Clip(frames, fps, times, None if row == column == 1 else (row, column), grid)


def _grey_scale(volume: Volume) -> Callable[[NDArray], NDArray]:
    """Volumes state no bit depth, and tools widen 8-bit pixels freely, so white is found from the values."""
    if next(volume.planes()).dtype == np.uint8:
        return _one_channel
    ranges = np.array([(plane.min(), plane.max()) for plane in volume.planes()], np.float64)
    low, high = ranges.min(), ranges.max()
    if not 0 <= low <= high <= 65535:
        raise Refusal(
            f"its values, {low:g} to {high:g}, are not grey levels", "Save it with values of 0 to 255"
        )
    white = next(top for top in (1, 255, 1023, 4095, 65535) if high <= top)
    return lambda plane: _one_channel(np.rint(plane * (255 / white)).astype(np.uint8))


def _one_channel(plane: NDArray) -> NDArray:
    if plane.ndim == 2:
        return plane
    if plane.shape[2] not in (3, 4):
        raise Refusal(f"it has {plane.shape[2]} values for each voxel", "Save it as a grey or RGB volume")
    return grey.luma(np.ascontiguousarray(plane[..., :3]))
