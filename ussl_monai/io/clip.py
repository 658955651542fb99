"""What every reader returns."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

PHANTOM_MANUFACTURER = "ussl_monai phantom"


@dataclass(frozen=True)
class Clip:
    """A grey cine loop, as the scanner displayed it.

    Attributes:
        frames: (T, H, W); rows are depth.
        fps: Mean frame rate, or None where the file does not say.
        times_s: (T,) start of each frame, from 0. None exactly when `fps` is.
        spacing_mm: (row, column) size of a pixel in tissue, where the file is calibrated.
    """

    frames: NDArray[np.uint8]
    fps: float | None = None
    times_s: NDArray[np.float64] | None = None
    spacing_mm: tuple[float, float] | None = None


@dataclass(frozen=True)
class Header:
    """What a file says about itself without decoding its pixels.

    Attributes:
        patient: DICOM PatientID.
        phantom: Whether this package simulated the clip.
        not_b_mode: What the picture is instead, such as "colour Doppler". None where the file does not say.
    """

    patient: str | None = None
    phantom: bool = False
    not_b_mode: str | None = None
