"""A few frames of a sweep with their masks drawn on them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from imagecodecs import PNG, png_encode
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from ussl_monai.io.atomic import replacing
from ussl_monai.mmode import Box

# Okabe and Ito's palette, which survives colour blindness.
COLOURS = ((230, 159, 0), (86, 180, 233), (0, 158, 115), (204, 121, 167), (240, 228, 66), (213, 94, 0))
TILE, TILES_ACROSS, LINE_HEIGHT, OPACITY = 400, 3, 16, 0.35
FONT = ImageFont.load_default(12)


def draw_overlay(
    file: Path,
    frames: Mapping[int, NDArray[np.uint8]],
    classes: NDArray[np.uint8],
    truth: Mapping[int, NDArray[np.uint8]],
    names: Sequence[str],
    *,
    phantom: bool,
) -> None:
    """Predicted `classes` (T, H, W) are tinted, and `truth` is outlined in white.

    Drawn with OpenCV and Pillow: matplotlib would take longer than the segmentation.
    """
    tiles = {index: draw_tile(frame, classes[index], truth.get(index)) for index, frame in frames.items()}
    height, width = next(iter(tiles.values())).shape[:2]
    across = min(len(tiles), TILES_ACROSS)
    lines = [(f"Predicted: {name}", COLOURS[index % len(COLOURS)]) for index, name in enumerate(names)]
    lines += [("Outline: the label", (255, 255, 255))] * bool(truth)
    lines += [
        ("Research software, not a medical device." + " Trained on phantoms." * phantom, (170, 170, 170))
    ]

    bottom = -(-len(tiles) // across) * (height + 2)
    sheet = Image.new("RGB", (max(TILE, across * (width + 2)), bottom + LINE_HEIGHT * len(lines) + 4))
    pen = ImageDraw.Draw(sheet)
    for place, (index, tile) in enumerate(tiles.items()):
        left, top = place % across * (width + 2), place // across * (height + 2)
        sheet.paste(Image.fromarray(tile), (left, top))
        if len(classes) > 1:
            pen.text(
                (left + 4, top + height - LINE_HEIGHT), f"Frame {index + 1} of {len(classes)}", font=FONT
            )
    for row, (text, colour) in enumerate(lines):
        pen.text((4, bottom + row * LINE_HEIGHT), text, colour, font=FONT)
    with replacing(file) as scratch:
        # Pillow tries each filter on each row, and takes twice as long for a file of the same size.
        scratch.write_bytes(png_encode(np.asarray(sheet), level=1, filter=PNG.FILTER.SUB))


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
        cv2.drawContours(tile, contours, -1, (255, 255, 255))
    if box:
        x0, y0, x1, y1 = (round(edge * scale) for edge in (box.x0, box.y0, box.x1, box.y1))
        cv2.rectangle(tile, (x0, y0), (x1, y1), COLOURS[1], 2)
    return tile


def _regions(labels: NDArray | None, size: Sequence[int]) -> list[tuple[int, NDArray[np.bool_]]]:
    if labels is None:
        return []
    resized = cv2.resize(labels.astype(np.int32), size, interpolation=cv2.INTER_NEAREST_EXACT)
    return [(int(label), resized == label) for label in np.unique(resized[resized != 0])]
