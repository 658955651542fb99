"""What a scanner displays: the scan-converted beams, with text, a grey bar and a ruler around them."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from ussl_monai.phantom.probe import Probe

_TOP, _BOTTOM, _SIDE = 14, 2, 12  # margins, in pixels


@dataclass(frozen=True)
class Layout:
    """A screen's (rows, columns) and its overlays."""

    shape: tuple[int, int]
    title: str = ""
    grey_bar: bool = False
    ruler: bool = False


class Screen:
    """Shows a probe's beams down to a depth; a fan too wide for the screen loses its corners.

    Attributes:
        spacing_mm: Side of a pixel.
        region: (x0, y0, x1, y1) of the area for tissue, inclusive.
    """

    def __init__(self, layout: Layout, probe: Probe, depth_mm: float) -> None:
        height, width = layout.shape
        # The ends of a convex face lie above its middle.
        highest, _ = probe.to_cartesian(np.zeros(1), np.full(1, probe.width_mm / 2))
        self.spacing_mm = float(depth_mm - highest[0]) / (height - _TOP - _BOTTOM)
        self.region = (_SIDE, _TOP, width - _SIDE - 1, height - _BOTTOM - 1)
        self._origin = (_TOP - float(highest[0]) / self.spacing_mm, (width - 1) / 2)
        self._probe = probe

        rows, columns = np.indices(layout.shape)
        depth, along = probe.to_beams(
            (rows - self._origin[0]) * self.spacing_mm, (columns - self._origin[1]) * self.spacing_mm
        )
        sample = depth / depth_mm * probe.samples
        beam = along / probe.pitch_mm(0) + (probe.beams - 1) / 2
        outside = (sample < 0) | (sample > probe.samples - 1) | (beam < 0) | (beam > probe.beams - 1)
        outside |= (columns < _SIDE) | (columns >= width - _SIDE)
        sample[outside] = beam[outside] = -2
        self._map = (beam.astype(np.float32), sample.astype(np.float32))
        self._overlay = self._draw_overlay(layout, depth_mm)

    def __call__(self, beams: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """(samples, beams) to the layout's shape."""
        return np.maximum(cv2.remap(beams, *self._map, cv2.INTER_LINEAR), self._overlay)

    def pixel(self, depth_mm: NDArray, along_mm: NDArray) -> tuple[NDArray, NDArray]:
        """The rows and columns where points, given along their beams, are shown."""
        down, across = self._probe.to_cartesian(depth_mm, along_mm)
        return self._origin[0] + down / self.spacing_mm, self._origin[1] + across / self.spacing_mm

    def _draw_overlay(self, layout: Layout, depth_mm: float) -> NDArray[np.uint8]:
        height, width = layout.shape
        canvas = Image.new("L", (width, height))
        if layout.title:
            # A bitmap font draws the same pixels on every platform.
            font = ImageFont.load_default_imagefont()
            ImageDraw.Draw(canvas).text((2, 0), f"{layout.title}  {depth_mm / 10:.1f}cm", 235, font)
        overlay = np.array(canvas)
        if layout.grey_bar:
            overlay[height // 5 : height // 5 + 64, 2:7] = np.linspace(255, 0, 64)[:, None]
        if layout.ruler:
            for mm in range(0, int(depth_mm) + 1, 5):
                row = round(self._origin[0] + mm / self.spacing_mm)
                overlay[row, width - (5 if mm % 10 else 8) : width - 2] = 220
        return overlay
