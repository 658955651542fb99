"""Text and axes for the picture that each input gets. matplotlib would take longer than the prediction."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from imagecodecs import PNG, png_encode
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw, ImageFont

from ussl_monai.io.atomic import replacing

Colour = tuple[int, int, int]
BLACK, WHITE = (0, 0, 0), (255, 255, 255)
# Okabe and Ito's palette, which survives colour blindness.
COLOURS = ((230, 159, 0), (86, 180, 233), (0, 158, 115), (204, 121, 167), (240, 228, 66), (213, 94, 0))
TICK, TICK_ROOM, TITLE_ROOM = 4, 40, 296


class Canvas:
    """RGB `pixels` (H, W, 3), which OpenCV can draw on too."""

    def __init__(self, width: int, height: int, *, grey: int) -> None:
        self.pixels = np.full((height, width, 3), grey, np.uint8)

    def paste(self, x: int, y: int, picture: NDArray) -> None:
        self.pixels[y : y + picture.shape[0], x : x + picture.shape[1]] = picture

    def text(
        self, x: int, y: int, text: str, colour: Colour = BLACK, *, size: int = 13, align: float = 0
    ) -> None:
        """One line whose top is at `y`, cut off at the canvas's edge.

        Args:
            align: The share of its width that lies left of `x`.
        """
        cover = _lettering(text, size)
        x = max(0, x - round(align * cover.shape[1]))
        under = self.pixels[y : y + cover.shape[0], x : x + cover.shape[1]]
        under[:] = under + cover[: under.shape[0], : under.shape[1]] * (np.array(colour, np.float32) - under)

    def save(self, file: Path) -> None:
        with replacing(file) as scratch:
            # Pillow tries each filter on each row, and takes twice as long for a file of the same size.
            scratch.write_bytes(png_encode(self.pixels, level=1, filter=PNG.FILTER.SUB))


@dataclass(frozen=True)
class Panel:
    """A rectangle of `canvas`, in which values run `across` from left to right and `down` from the top."""

    canvas: Canvas
    left: int
    top: int
    width: int
    height: int
    across: tuple[float, float]
    down: tuple[float, float]

    def show(self, picture: NDArray[np.uint8]) -> None:
        """Fill it with grey (H, W) or RGB (H, W, 3)."""
        mode = cv2.INTER_AREA if picture.shape[1] > self.width else cv2.INTER_LINEAR
        fitted = cv2.resize(picture, (self.width, self.height), interpolation=mode)
        rgb = fitted if fitted.ndim == 3 else cv2.cvtColor(fitted, cv2.COLOR_GRAY2RGB)
        self.canvas.paste(self.left, self.top, rgb)

    def line(self, xs: ArrayLike, ys: ArrayLike, colour: Colour) -> None:
        cv2.polylines(self.canvas.pixels, [self._place(xs, ys)], False, colour, lineType=cv2.LINE_AA)

    def dots(self, xs: ArrayLike, ys: ArrayLike, colour: Colour, radius: int) -> None:
        for centre in self._place(xs, ys).tolist():
            cv2.circle(self.canvas.pixels, centre, radius, colour, cv2.FILLED, cv2.LINE_AA)

    def label(self, title: str, across: str) -> None:
        """Draw the border, the ticks and the two names."""
        canvas, right, bottom = self.canvas, self.left + self.width, self.top + self.height
        cv2.rectangle(canvas.pixels, (self.left - 1, self.top - 1), (right, bottom), BLACK)
        for share, name in _ticks(*self.across, self.width):
            x = self.left + round(share * (self.width - 1))
            canvas.pixels[bottom : bottom + TICK, x] = BLACK
            canvas.text(x, bottom + TICK + 1, name, size=12, align=0.5)
        for share, name in _ticks(*self.down, self.height):
            y = self.top + round(share * (self.height - 1))
            canvas.pixels[y, self.left - TICK : self.left] = BLACK
            canvas.text(self.left - TICK - 3, y - 7, name, size=12, align=1)
        canvas.text((self.left + right) // 2, self.top - 22, fit(title, TITLE_ROOM, 14), size=14, align=0.5)
        canvas.text((self.left + right) // 2, bottom + 22, across, align=0.5)

    def _place(self, xs: ArrayLike, ys: ArrayLike) -> NDArray[np.int32]:
        """Pixels (N, 2)."""
        start, end = np.transpose([self.across, self.down])
        shares = (np.column_stack([xs, ys]) - start) / (end - start)
        return np.rint(shares * (self.width - 1, self.height - 1) + (self.left, self.top)).astype(np.int32)


@functools.lru_cache(512)
def fit(text: str, width: int, size: int, *, keep_end: bool = False) -> str:
    """Shortened to `width` pixels."""
    text = shown = _one_line(text)
    length = min(len(text), width // 3)
    while _font(size).getlength(shown) > width and length > 2:
        length -= 2
        shown = f"…{text[-length:]}" if keep_end else f"{text[:length]}…"
    return shown


def _ticks(start: float, end: float, pixels: int) -> Iterator[tuple[float, str]]:
    """Round values, each with its share of the way from `start` to `end`."""
    locator = MaxNLocator(max(1, pixels // TICK_ROOM), steps=[1, 2, 5, 10], min_n_ticks=1)
    for value in locator.tick_values(min(start, end), max(start, end)):
        if 0 <= (share := round((value - start) / (end - start), 6)) <= 1:
            yield share, f"{value + 0:g}"


@functools.lru_cache(512)
def _lettering(text: str, size: int) -> NDArray[np.floating]:
    """How much of each pixel (H, W, 1) the letters cover."""
    face, line = _font(size), _one_line(text)
    cover = Image.new("L", (int(face.getlength(line)) + 1, sum(face.getmetrics())))
    ImageDraw.Draw(cover).text((0, 0), line, 255, face)
    return np.asarray(cover, np.float32)[..., None] / 255


def _one_line(text: str) -> str:
    """A file's name can hold line breaks, and bytes that are not text."""
    return " ".join(text.encode(errors="replace").decode().split())


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Pillow's own has no accents."""
    return ImageFont.truetype(Path(matplotlib.get_data_path()) / "fonts/ttf/DejaVuSans.ttf", size)
