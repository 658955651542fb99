"""Marks drawn over the tissue: text, calipers, ticks and guide lines."""

import cv2
import numpy as np

STEP = 80  # Grey levels between a mark and the next pixel, at least.
STEP_OVER_SPECKLE = 4  # In a coarse picture speckle jumps too, and a mark must jump this many times more.
SHARPNESS = 0.7  # Share of its height that a mark gains in one pixel.
FLICKER = 12  # Grey levels by which compression moves a mark over time.
STROKE = 0.03  # Of the beam's longer side: wider than a mark's strokes.
LETTER = 0.08  # Of that side: wider than a letter.
HAIRLINE = 0.004  # Of that side: a long line no thicker than this is drawn.
RULED_RUN, RULED_RANGE = 15, 4  # Over this many pixels a ruled line keeps within this many grey levels.

_NEIGHBOURS = np.ones((3, 3), np.uint8)


def find_marks(darkest: np.ndarray, brightest: np.ndarray) -> np.ndarray:
    """Mask of what is thin, sharp-edged, bright and unchanging, from each pixel's extremes over time."""
    jump = _jump(darkest)
    step = max(STEP, STEP_OVER_SPECKLE * float(np.percentile(jump[::4, ::4], 75)))
    still = brightest - darkest <= FLICKER
    edges = still & (jump >= step)
    if not edges.any():
        return edges
    side = max(darkest.shape)
    stroke = np.ones((max(5, round(STROKE * side) | 1),) * 2, np.uint8)
    height = cv2.morphologyEx(darkest, cv2.MORPH_TOPHAT, stroke)
    strokes = still & _without_bands(height >= STEP, side)
    edges &= strokes & (jump >= height * np.float32(SHARPNESS))
    marks = strokes & cv2.dilate(edges.view(np.uint8), stroke).view(bool)
    # One more pixel takes in the smoothed fringe of a font.
    return cv2.dilate(marks.view(np.uint8), _NEIGHBOURS).view(bool)


def _jump(image: np.ndarray) -> np.ndarray:
    """Each pixel's rise over its darker neighbour along the row, or over any on a level, ruled line.

    Echoes can be sharp in depth, but the beam's width blurs them sideways.
    """
    level = cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((1, RULED_RUN), np.uint8)) <= RULED_RANGE
    return image - np.where(level, cv2.erode(image, _NEIGHBOURS), cv2.erode(image, _NEIGHBOURS[:1]))


def _without_bands(mask: np.ndarray, side: int) -> np.ndarray:
    """Drop long, thick regions: a saturated pleural line on a still probe is sharp and unchanging too."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    width, area = stats[:, cv2.CC_STAT_WIDTH], stats[:, cv2.CC_STAT_AREA]
    length = np.maximum(width, stats[:, cv2.CC_STAT_HEIGHT])
    band = (width > LETTER * side) & (area > max(1.5, HAIRLINE * side) * length)
    return mask & ~np.take(band, labels.astype(np.intp))
