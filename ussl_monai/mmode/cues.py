"""How much each point of a still picture looks like the pleural line.

Pictures here are float32 on the working grid: DEPTH rows from the top of the beam to its bottom, columns
COLUMN_WIDTH rows wide, and 1 for the brightest echoes. Lengths are in cells of that grid, so nothing depends
on the clip's size or gain. No cue needs motion, because the line must be found when sliding is absent.
"""

from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

DEPTH = 256  # The thinnest lines, on deep curvilinear scans, still fill two rows.
COLUMN_WIDTH = 3  # Lines are long and flat, so columns can be coarser than rows.

THIN = (1.0, 4.0)  # Gaussian widths whose difference picks out a crisp line.
THICK = (2.5, 9.0)  # The same for a thickened, moving or magnified one.
PATCH = (1.5, 1.7)  # Gaussian widths in rows and columns that even out speckle.
SURROUNDINGS = (12.0, 4.0)  # The same, wide enough to even out lines.
SLOPES = (-1.2, -0.6, 0.0, 0.6, 1.2)  # Rows for each column; steeper pleura returns little echo.
REACH = 4  # Columns on either side over which a ridge is averaged, to tell it from speckle.
JUST_BELOW = (4, 16)  # Rows under a point. Lung glows here; muscle under a fascia is dark.
FAR_BELOW = (8, 70)  # Lung goes on reverberating here; a rib casts its shadow.
SKIN_ROWS = 4  # The probe's face rings here, and makes a line in every scan.
WALL_DEPTH = 0.35  # Share of the depth past which lying deeper says nothing more against skin and fascia.
ECHO_SLACK = (11, 3)  # Rows and columns; the skin may be cropped, so half the depth is not exact.

# Floors under the logarithms, near the noise of each measure.
RIDGE_FLOOR, GREY_FLOOR, GAP_FLOOR, ECHO_FLOOR = 0.02, 0.05, 0.003, 0.005

# A log-linear fit to the labelled clips (docs/locator.md), roughly rounded.
WEIGHTS = {
    "ridge": 2.0,
    "thickness": 2.0,
    "brightness": 1.5,
    "glow_just_below": 2.5,
    "glow_far_below": 2.5,
    "layers_below": -3.5,
    "depth": 1.5,
    "a_line": -1.5,
    "off_centre": -1.5,
}


@dataclass(frozen=True)
class Evidence:
    """Maps on the working grid."""

    grey: np.ndarray  # The picture without its speckle.
    ridge: np.ndarray  # Height of the best near-horizontal line above its surroundings.
    around: np.ndarray  # The brightness of those surroundings.
    glow: np.ndarray  # Brightness beneath.
    cues: dict[str, np.ndarray]  # One for each of WEIGHTS.

    def score(self) -> np.ndarray:
        """Log odds of being the pleural line, up to a constant."""
        return sum((WEIGHTS[name] * cue for name, cue in self.cues.items()), np.zeros_like(self.grey))


def weigh(picture: np.ndarray, inside: np.ndarray) -> Evidence:
    """Measure the cues. Cells outside the mask `inside` take no part, so the beam's edge is no line."""
    weight = inside.astype(np.float32)

    def smooth(rows: float, columns: float = 0.3) -> np.ndarray:
        return _blur(picture * weight, rows, columns) / np.maximum(_blur(weight, rows, columns), 1e-3)

    fine, coarse = ((smooth(narrow) - smooth(wide)) * weight for narrow, wide in (THIN, THICK))
    thick = _along_lines(coarse)
    ridge = _along_lines(fine) + thick
    grey = smooth(*PATCH)
    just_below, far_below = _below(grey, weight, *JUST_BELOW), _below(grey, weight, *FAR_BELOW)
    # The chest wall has dark gaps between its layers, and the haze of the lung has few.
    gaps = _below(_blur(np.maximum(-fine, 0), *PATCH), weight, *FAR_BELOW)
    rows, columns = np.ogrid[: picture.shape[0], : picture.shape[1]]
    skin = int(inside[:, inside.shape[1] // 2].argmax())  # Below the top row under a curved probe.
    cues = {
        "ridge": np.log(ridge + RIDGE_FLOOR),
        "thickness": np.log(thick + RIDGE_FLOOR),
        "brightness": np.log(grey + GREY_FLOOR),
        "glow_just_below": np.log(just_below + GREY_FLOOR),
        "glow_far_below": np.log(far_below + GREY_FLOOR),
        "layers_below": np.log(gaps + GAP_FLOOR),
        "depth": np.log(np.clip((rows + 1 - skin) / DEPTH, SKIN_ROWS / DEPTH, WALL_DEPTH)),
        "a_line": _outshone_at_half_depth(thick * grey * just_below, skin),
        "off_centre": (2 * (columns + 0.5) / picture.shape[1] - 1) ** 2,
    }
    return Evidence(grey, ridge, smooth(*SURROUNDINGS), far_below, cues)


def _outshone_at_half_depth(strength: np.ndarray, skin: int) -> np.ndarray:
    """Log ratio by which a line at half the depth is stronger: an A-line is that line's fainter echo."""
    source = cv2.dilate(strength, np.ones(ECHO_SLACK, np.uint8))[(np.arange(len(strength)) + skin) // 2]
    return np.maximum(np.log((source + ECHO_FLOOR) / (strength + ECHO_FLOOR)), 0)


def _line_kernel(slope: float) -> np.ndarray:
    rows, columns = np.mgrid[-REACH - 1 : REACH + 2, -REACH : REACH + 1]
    kernel = np.maximum(1 - np.abs(rows - slope * columns), 0) * np.exp(-((columns / REACH) ** 2))
    return (kernel / kernel.sum()).astype(np.float32)


_LINE_KERNELS = [_line_kernel(slope) for slope in SLOPES]


def _along_lines(contrast: np.ndarray) -> np.ndarray:
    """The mean along the best of the short lines through each point, where it is positive."""
    means = [cv2.filter2D(contrast, -1, kernel, borderType=cv2.BORDER_CONSTANT) for kernel in _LINE_KERNELS]
    return np.maximum(reduce(cv2.max, means), 0)


def _below(values: np.ndarray, weight: np.ndarray, start: int, stop: int) -> np.ndarray:
    """The weighted mean of the rows from `start` to `stop` beneath each point."""
    total, count = (
        cv2.boxFilter(each[start:], -1, (1, stop - start), None, (0, 0), False, cv2.BORDER_CONSTANT)
        for each in (values * weight, weight)
    )
    means = np.zeros_like(values)
    means[: len(total)] = total / np.maximum(count, 1)
    return means


def _blur(image: np.ndarray, rows: float, columns: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigmaX=columns, sigmaY=rows, borderType=cv2.BORDER_REPLICATE)
