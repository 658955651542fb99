"""A few frames of a sweep with their masks drawn on them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from ussl_monai.mmode import Box
from ussl_monai.reports.canvas import COLOURS, WHITE, Canvas

TILE, TILES_ACROSS, TEXT_SIZE, LINE_HEIGHT, OPACITY = 400, 3, 11, 16, 0.35


def draw_overlay(
    file: Path,
    frames: Mapping[int, NDArray[np.uint8]],
    classes: NDArray[np.uint8],
    truth: Mapping[int, NDArray[np.uint8]],
    names: Sequence[str],
    *,
    phantom: bool,
) -> None:
    """Predicted `classes` (T, H, W) are tinted, and `truth` is outlined in white."""
    tiles = {index: draw_tile(frame, classes[index], truth.get(index)) for index, frame in frames.items()}
    height, width = next(iter(tiles.values())).shape[:2]
    across = min(len(tiles), TILES_ACROSS)
    lines = [(f"Predicted: {name}", COLOURS[index % len(COLOURS)]) for index, name in enumerate(names)]
    lines += [("Outline: the label", WHITE)] * bool(truth)
    lines += [
        ("Research software, not a medical device." + " Trained on phantoms." * phantom, (170, 170, 170))
    ]

    bottom = -(-len(tiles) // across) * (height + 2)
    sheet = Canvas(max(TILE, across * (width + 2)), bottom + LINE_HEIGHT * len(lines) + 4, grey=0)
    for place, (index, tile) in enumerate(tiles.items()):
        left, top = place % across * (width + 2), place // across * (height + 2)
        sheet.paste(left, top, tile)
        if len(classes) > 1:
            number = f"Frame {index + 1} of {len(classes)}"
            sheet.text(left + 4, top + max(0, height - LINE_HEIGHT), number, WHITE, size=TEXT_SIZE)
    for row, (text, colour) in enumerate(lines):
        sheet.text(4, bottom + row * LINE_HEIGHT, text, colour, size=TEXT_SIZE)
    sheet.save(file)


def draw_tile(
    frame: NDArray[np.uint8],
    labels: NDArray[np.unsignedinteger] | None = None,
    truth: NDArray[np.uint8] | None = None,
    *,
    box: Box | None = None,
) -> NDArray:
    """An RGB copy, `TILE` pixels on its longer side, with `labels` tinted and `truth` and `box` outlined."""
    scale = TILE / max(frame.shape)
    size = [max(1, round(side * scale)) for side in frame.shape[::-1]]
    tile = cv2.cvtColor(cv2.resize(frame, size, interpolation=cv2.INTER_AREA), cv2.COLOR_GRAY2RGB)
    for index, region in _regions(labels, size):
        colour = np.array(COLOURS[(index - 1) % len(COLOURS)])
        tile[region] = (1 - OPACITY) * tile[region] + OPACITY * colour
    for _, region in _regions(truth, size):
        contours, _ = cv2.findContours(region.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        cv2.drawContours(tile, contours, -1, WHITE)
    if box:
        x0, y0, x1, y1 = (round(edge * scale) for edge in (box.x0, box.y0, box.x1, box.y1))
        cv2.rectangle(tile, (x0, y0), (x1, y1), COLOURS[1], 2)
    return tile


def _regions(labels: NDArray | None, size: Sequence[int]) -> list[tuple[int, NDArray[np.bool_]]]:
    if labels is None:
        return []
    resized = cv2.resize(labels.astype(np.int32), size, interpolation=cv2.INTER_NEAREST_EXACT)
    return [(int(label), resized == label) for label in np.unique(resized[resized != 0])]
