"""The pleural line: take the likeliest point of a time-averaged picture and follow its ridge both ways."""

from dataclasses import dataclass

import cv2
import numpy as np

from ussl_monai.mmode.beam import find_beam
from ussl_monai.mmode.cues import COLUMN_WIDTH, DEPTH, GREY_FLOOR, JUST_BELOW, SKIN_ROWS, Evidence, weigh
from ussl_monai.mmode.sampling import as_clip, resize, sample_frames

WINDOW = 75  # Frames averaged: 3 s at 25 a second. Over longer the probe wanders and the line smears.
FRAMES = 16  # Of a window; more change the average little.
SPREAD_SHARE = 0.7  # Of the standard deviation, added to the mean, which alone dims a line that moves.
MIN_BEAM_PIXELS = 16  # Each way; a smaller beam cannot show a line.
WHITE_PERCENTILE = 99  # The grey that counts as 1, whatever the gain.

RIDGE_END = 0.55  # The line ends where its ridge falls to about half its height,
MERGED_RIDGE = 0.25  # or to this share where it merges with a bright wall or with B-lines,
MERGED_GREY = 0.9  # which shows in its keeping this share of its brightness.
GLOW_END = 0.7  # It also ends where the glow beneath dims to this share, at a rib's shadow.
HALF_THICKNESS = 3  # Rows of the box above and below the ridge's crest.

MIN_CONTRAST = (
    0.12  # Of ridge over surroundings. Gain gradients stay under 0.1, and faint pleura is near 0.2.
)
MIN_SALIENCE = 7.5  # In units of the picture's ordinary ridges. Simulated speckle reaches about 7.
MIN_SALIENCE_BY_RIBS = 5.5  # Shadows are themselves evidence of a chest, so a fainter line will do.
MIN_LUNG_SHARE = 0.2  # Of the lit picture, to judge ordinary ridges from what lies under the line.
SHADOW = 0.65  # A shadow has less than this share of the glow beside it.


@dataclass(frozen=True)
class Box:
    """A rectangle in the frames' pixels; `x1` and `y1` are exclusive."""

    x0: int
    x1: int
    y0: int
    y1: int


def locate_pleura(frames: np.ndarray, beam: np.ndarray | None = None) -> Box | None:
    """The box around the pleural line in uint8 frames (T, H, W), or None if they show no line.

    Of several rib spaces it takes the clearest. In a long clip it describes the first WINDOW frames that
    show a line. `beam` is `find_beam(frames)`, for callers who have it already.
    """
    frames = as_clip(frames)
    beam = find_beam(frames) if beam is None else beam
    left, top, width, height = cv2.boundingRect(beam.astype(np.uint8))
    if min(width, height) < MIN_BEAM_PIXELS:
        return None
    rows, columns = slice(top, top + height), slice(left, left + width)
    grid = (DEPTH, max(1, round(DEPTH * width / height / COLUMN_WIDTH)))
    inside = resize(beam[rows, columns], *grid) > 0.99
    if not inside.any():
        return None
    for start in range(0, len(frames), WINDOW):
        line = _find_line(_average(frames[start : start + WINDOW, rows, columns], grid), inside)
        if line is not None:
            (y0, x0), (y1, x1) = line.min(axis=0), line.max(axis=0) + 1
            y0, y1 = max(y0 - HALF_THICKNESS, 0), min(y1 + HALF_THICKNESS, DEPTH)
            return Box(*_to_pixels(x0, x1, left, width / grid[1]), *_to_pixels(y0, y1, top, height / DEPTH))
    return None


def _average(frames: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    """One picture of the frames on the working grid."""
    step = max(1, round(frames.shape[1] / (1.5 * DEPTH)))  # Large frames repeat their detail over pixels.
    stack = np.stack([resize(frame[::step, ::step], *grid) for frame in sample_frames(frames, FRAMES)])
    return stack.mean(axis=0) + SPREAD_SHARE * stack.std(axis=0)


def _to_pixels(start: int, stop: int, origin: int, scale: float) -> tuple[int, int]:
    first = int(start * scale)
    return origin + first, origin + max(round(stop * scale), first + 1)


def _find_line(picture: np.ndarray, inside: np.ndarray) -> np.ndarray | None:
    """The cells (N, 2) along the line's crest, as row and column."""
    white = max(float(np.percentile(picture[inside], WHITE_PERCENTILE)), 1.0)
    evidence = weigh(picture / white, inside)
    crests = inside & (evidence.ridge >= cv2.dilate(evidence.ridge, np.ones((5, 1), np.uint8)))
    above = inside.cumsum(axis=0)
    crests &= (above > SKIN_ROWS) & (above[-1] - above >= JUST_BELOW[1])
    if not crests.any():
        return None
    row, column = divmod(int(np.where(crests, evidence.score(), -np.inf).argmax()), picture.shape[1])
    line = np.array(
        [
            *_follow(evidence, inside, row, column, -1),
            (row, column),
            *_follow(evidence, inside, row, column, 1),
        ]
    )
    return line if _stands_out(evidence, inside, line) else None


def _stands_out(evidence: Evidence, inside: np.ndarray, line: np.ndarray) -> bool:
    """Whether the line is more than the best of the chance ridges in speckle or noise."""
    contrast = evidence.ridge / (evidence.around + GREY_FLOOR)
    along = contrast[line[:, 0], line[:, 1]]
    lit = inside & (evidence.around > 2 * GREY_FLOOR)
    if along.max() < MIN_CONTRAST or not lit.any():
        return False
    row = line[len(line) // 2, 0]
    dim, bright = np.percentile(evidence.glow[row, inside[row]], (10, 90))
    needed = MIN_SALIENCE_BY_RIBS if dim < SHADOW * bright else MIN_SALIENCE
    ordinary = np.percentile(contrast[lit], 75)
    lung = contrast[row + JUST_BELOW[0] :][lit[row + JUST_BELOW[0] :]]
    if len(lung) >= MIN_LUNG_SHARE * lit.sum():  # A thick wall's fasciae are real lines and no yardstick.
        ordinary = min(ordinary, np.percentile(lung, 75))
    # The fourth root and not the square root, because tracing picks the best path and that flatters length.
    return bool(along.mean() * len(line) ** 0.25 >= needed * ordinary)


def _follow(
    evidence: Evidence, inside: np.ndarray, row: int, column: int, step: int
) -> list[tuple[int, int]]:
    """The crest's cells on one side of the starting cell, for as long as line and glow last."""
    start = (row, column)
    cells = []
    while 0 <= (column := column + step) < inside.shape[1]:
        above = max(row - 1, 0)
        row = above + int(evidence.ridge[above : row + 2, column].argmax())
        cell = (row, column)
        merged = evidence.grey[cell] >= MERGED_GREY * evidence.grey[start]
        is_line = evidence.ridge[cell] >= (MERGED_RIDGE if merged else RIDGE_END) * evidence.ridge[start]
        if not (inside[cell] and is_line and evidence.glow[cell] >= GLOW_END * evidence.glow[start]):
            break
        cells.append(cell)
    return cells
