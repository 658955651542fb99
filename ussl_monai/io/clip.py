"""What every reader returns."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ussl_monai.io.grid import Grid

PHANTOM_MANUFACTURER = "ussl_monai phantom"


@dataclass(frozen=True)
class Clip:
    """A grey cine loop, as the scanner displayed it.

    Attributes:
        frames: (T, H, W); rows are depth.
        fps: Mean frame rate, or None where the file does not say.
        times_s: (T,) start of each frame, from 0. None exactly when `fps` is.
        spacing_mm: (row, column) size of a pixel in tissue, where the file is calibrated.
        grid: Where viewers put the pixels, and so where masks lie. Not for measuring.
    """

    frames: NDArray[np.uint8]
    fps: float | None = None
    times_s: NDArray[np.float64] | None = None
    spacing_mm: tuple[float, float] | None = None
    grid: Grid = field(default_factory=Grid)

    @property
    def is_still(self) -> bool:
        """Whether there is a single frame, in whatever kind of file."""
        return len(self.frames) == 1

    @property
    def size(self) -> tuple[int, int, int]:
        """(W, H, T), the order of `grid` and of viewers."""
        count, rows, columns = self.frames.shape
        return columns, rows, count


@dataclass(frozen=True)
class Header:
    """What a file says about itself without decoding its pixels.

    Attributes:
        patient: DICOM PatientID, unless it is a placeholder.
        phantom: Whether this package simulated the clip.
        not_b_mode: What the picture is instead, such as "colour Doppler". None where the file does not say.
        opens_in_viewers: Whether ITK-SNAP and Slicer open this kind of file. If not, see `write_volume`.
        is_picture: Whether it is a PNG, JPEG, BMP or TIFF file, which has no place in space.
    """

    patient: str | None = None
    phantom: bool = False
    not_b_mode: str | None = None
    opens_in_viewers: bool = True
    is_picture: bool = False
