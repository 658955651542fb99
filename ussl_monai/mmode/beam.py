"""The scanned part of the screen.

The beam is found by its shape, a broad region that differs from the screen's background, and not by its
motion: a clip without lung sliding may barely change.
"""

from functools import reduce

import cv2
import numpy as np

from ussl_monai.mmode.marks import find_marks
from ussl_monai.mmode.sampling import as_clip, sample_frames

FRAMES = 12  # Enough for noise to light up the far field in one of them.
OUTLINE_SIZE = 256  # Longer side, in cells, at which the outline is found.
CODEC_NOISE = 1  # Grey levels by which compression moves a flat background.
CODEC_DRIFT = 4  # The most by which heavy compression shifts whole blocks of it.
MIN_EDGE_SHARE = 0.1  # A flat grey on this much of the screen's edge is a background.
WINDOW_EDGE_SHARE = 0.25  # One on this much of a lit region's edge makes it a window around the scan.
PANEL_LEVEL = 24  # A far field can be flat below this grey; above it, flat means drawn.
MIN_PANEL_SHARE = 0.005  # Of the screen.
STROKE = 7  # Cells. Letters, rulers and traces are thinner than this.
BULK = 0.13  # Of the screen's shorter side: more than a title bar's height.
INK_STEP = 120  # Grey levels across three cells of a row: common in lettering, rare in tissue.
MAX_INK_SHARE = 0.2  # Of a piece of tissue that lies outside the bulk.
BAR_LENGTH = 21  # Cells. No tissue has exactly level rows for this long, and a grey bar does.
MIN_BEAM_SHARE = 0.02  # Of the screen; logos are smaller.
MIN_PART_SHARE = 0.1  # Of the largest part, for another that fluid has cut off from it.
MAX_PART_ASPECT = 12  # Width over thickness; a thinner part is the blurred rim of a title bar.
FADED_LEVEL = 4  # Grey levels above the background at which the echoes have run out.
RIM = 0.05  # Share of the beam's depth taken as its upper or lower rim.
FACE_DEPTH = 0.25  # Share of the depth that a curved probe's face can reach.


def find_beam(frames: np.ndarray) -> np.ndarray:
    """Mask (H, W) of the scanned sector or rectangle in uint8 frames (T, H, W), without overlays.

    Rib shadows and the dark far field are inside it, and marks drawn over the tissue are holes in it.
    It is empty when the screen shows no scan.
    """
    sample = sample_frames(as_clip(frames), FRAMES)
    darkest, brightest = reduce(cv2.min, sample), reduce(cv2.max, sample)
    step = max(1, round(max(darkest.shape) / OUTLINE_SIZE))
    # Every nth pixel, because averaging would melt text into blocks that pass for tissue.
    cells = _outline(darkest[::step, ::step].copy(), brightest[::step, ::step].copy())
    enlarged = cv2.resize(cells, None, fx=step, fy=step, interpolation=cv2.INTER_NEAREST)
    beam = enlarged[: darkest.shape[0], : darkest.shape[1]].astype(bool)
    if cells.any():
        box = _bounds(beam)
        beam[box] &= ~find_marks(darkest[box], brightest[box])
    return beam


def _outline(darkest: np.ndarray, brightest: np.ndarray) -> np.ndarray:
    """The filled beam, from each cell's extremes over time."""
    roughness = np.maximum(_spread(darkest, darkest, 3, 3), _spread(brightest, brightest, 3, 3))
    flat = (roughness <= CODEC_NOISE) & (brightest - darkest <= CODEC_DRIFT)
    background = _edge_grey(brightest, flat, MIN_EDGE_SHARE) or 0
    tissue, lit = _tissue(darkest, brightest, flat, background)
    if tissue.any():
        box = _bounds(tissue)
        inner = _edge_grey(brightest[box][2:-2, 2:-2], flat[box][2:-2, 2:-2], WINDOW_EDGE_SHARE)
        if inner is not None and inner > background + CODEC_NOISE:
            window = np.zeros_like(tissue)
            window[box], lit[box] = _tissue(darkest[box], brightest[box], flat[box], inner)
            tissue = window
    if not tissue.any():
        return tissue
    contours, _ = cv2.findContours(tissue, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    corners = np.concatenate([*(part.reshape(-1, 2) for part in contours), _unseen_corners(tissue, lit)])
    beam = np.zeros_like(tissue)
    cv2.fillConvexPoly(beam, cv2.convexHull(corners), 1)
    _cut_probe_face(beam, tissue)
    return beam


def _edge_grey(image: np.ndarray, flat: np.ndarray, share: float) -> int | None:
    """The darkest grey that lies flat along `share` of the edge; brighter ones are title bars."""
    edge = _upper_edge(image)
    common = np.flatnonzero(np.bincount(image[edge & flat]) >= share * edge.sum())
    return int(common[0]) if len(common) else None


def _upper_edge(image: np.ndarray) -> np.ndarray:
    """The rim that shows the background. Lower down, a flat far field may reach the edge."""
    edge = np.zeros(image.shape, bool)
    edge[0] = edge[: len(edge) // 2, [0, -1]] = True
    return edge


def _tissue(
    darkest: np.ndarray, brightest: np.ndarray, flat: np.ndarray, background: int
) -> tuple[np.ndarray, np.ndarray]:
    """The mask of the scan's visible echoes, and each cell's distance in grey from the background."""
    grey = np.full_like(darkest, background)
    lit = cv2.max(cv2.absdiff(brightest, grey), cv2.absdiff(darkest, grey))
    bright = brightest > PANEL_LEVEL
    bars = _open(bright & (_spread(darkest, brightest, 1, 3) == 0), BAR_LENGTH, 3)
    # Smoothed tissue is flat in places too, but never much of it at one grey.
    panel_greys = np.bincount(brightest[bright & flat], minlength=256) >= MIN_PANEL_SHARE * flat.size
    drawn = cv2.dilate(_open(flat & panel_greys.take(brightest), 3, 3) | bars, np.ones((3, 3), np.uint8))
    echoes = ((lit > _tolerance(lit, flat)) & (drawn == 0)).view(np.uint8)
    # The median closes the pinholes of dark speckle, which the opening would otherwise widen.
    broad = _open(cv2.medianBlur(echoes, 3), STROKE, STROKE)
    return _main_parts(_without_lettering(broad, _spread(darkest, brightest, 1, 3) >= INK_STEP)), lit


def _tolerance(lit: np.ndarray, flat: np.ndarray) -> float:
    """How far from its grey the background strays in this clip."""
    edge = _upper_edge(lit)
    drift = lit[edge & flat & (lit <= CODEC_DRIFT)]
    shown = len(drift) >= WINDOW_EDGE_SHARE * edge.sum()
    return max(CODEC_NOISE, float(np.percentile(drift, 90))) if shown else CODEC_NOISE


def _without_lettering(mask: np.ndarray, ink: np.ndarray) -> np.ndarray:
    """Drop text and traces that compression has thickened into blocks or joined to the scan."""
    size = round(BULK * min(mask.shape)) | 1
    bulk = mask & cv2.dilate(_open(mask, size, size), np.ones((STROKE, STROKE), np.uint8))
    _, labels = cv2.connectedComponents(mask - bulk, connectivity=4)
    pieces = labels.ravel().astype(np.intp)
    plain = np.bincount(pieces, ink.ravel()) <= MAX_INK_SHARE * np.bincount(pieces)
    return bulk | (mask & plain.take(pieces).reshape(mask.shape))


def _main_parts(mask: np.ndarray) -> np.ndarray:
    """The largest connected region, with any large ones straight above or below it."""
    count, labels, stats, centres = cv2.connectedComponentsWithStats(mask, connectivity=4)
    areas = stats[:, cv2.CC_STAT_AREA] * (np.arange(count) > 0)
    if areas.max() < MIN_BEAM_SHARE * mask.size:
        return np.zeros_like(mask)
    left, _, width, *_ = stats[areas.argmax()]
    in_line = (left <= centres[:, 0]) & (centres[:, 0] < left + width)
    stout = areas * MAX_PART_ASPECT >= stats[:, cv2.CC_STAT_WIDTH] ** 2
    keep = in_line & stout & (areas >= MIN_PART_SHARE * areas.max())
    keep[areas.argmax()] = True
    return keep.take(labels).view(np.uint8)


def _unseen_corners(tissue: np.ndarray, lit: np.ndarray) -> np.ndarray:
    """Lower corners (x, y) for a scan that fades out: it is taken to go on to the next overlay."""
    rows, columns = _bounds(tissue)
    rim = np.s_[rows.stop - 1 - round(RIM * (rows.stop - rows.start)) : rows.stop]
    if np.median(lit[rim][tissue[rim] > 0]) > FADED_LEVEL:
        return np.empty((0, 2), np.int32)
    overlay = lit[rows.stop :, columns].max(axis=1) > PANEL_LEVEL
    bottom = rows.stop - 1 + np.append(overlay, True).argmax()
    return np.array([(columns.start, bottom), (columns.stop - 1, bottom)], np.int32)


def _cut_probe_face(beam: np.ndarray, tissue: np.ndarray) -> None:
    """Clear the hollow that a curved probe leaves between the beam's upper corners."""
    rows, _ = _bounds(tissue)
    depth = rows.stop - rows.start
    _, between = _bounds(tissue[: rows.start + 1 + round(RIM * depth)])
    face = np.s_[: rows.start + 1 + round(FACE_DEPTH * depth), between]
    beam[face] &= np.maximum.accumulate(tissue[face], axis=0)


def _bounds(mask: np.ndarray) -> tuple[slice, slice]:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return slice(top, top + height), slice(left, left + width)


def _spread(darkest: np.ndarray, brightest: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """The range of grey over time and a neighbourhood."""
    kernel = np.ones((rows, columns), np.uint8)
    return cv2.dilate(brightest, kernel) - cv2.erode(darkest, kernel)


def _open(mask: np.ndarray, rows: int, columns: int) -> np.ndarray:
    kernel = np.ones((rows, columns), np.uint8)
    return cv2.morphologyEx(
        mask.view(np.uint8), cv2.MORPH_OPEN, kernel, borderType=cv2.BORDER_CONSTANT, borderValue=0
    )
