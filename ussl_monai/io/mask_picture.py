"""Masks saved as pictures, whose labels may be grey levels, palette indices, colours or opacity."""

from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from ussl_monai.io.atomic import replacing
from ussl_monai.io.errors import Refusal
from ussl_monai.io.labels import label_of_colour, palette
from ussl_monai.io.still import open_picture
from ussl_monai.io.volume import Volume, three_axes

_HARD_EDGES = "Save it as PNG with hard edges and one value for each label"
_MAX_COLOURS = 64
# Values below this are label numbers, which nobody draws with a soft brush.
_VISIBLE = 32


def open_mask_picture(file: BinaryIO, plugin: str) -> Volume:
    """One plane of labels for each page."""
    image = open_picture(file, plugin)
    count = 1 if plugin == "JPEG" else getattr(image, "n_frames", 1)
    three_axes((*image.size, count))

    def page(index: int) -> NDArray:
        image.seek(index)
        return _labels(ImageOps.exif_transpose(image), lossy=plugin == "JPEG")

    first = page(0)
    size = (first.shape[1], first.shape[0], count)
    return Volume(size, lambda: (page(index) if index else first for index in range(count)))


def write_png(path: Path, labels: NDArray[np.uint8], *, indexed: bool) -> None:
    """Black and white, or with the palette that lets several labels be both seen and kept."""
    image = Image.fromarray(labels if indexed else labels * np.uint8(255))
    if indexed:
        image.putpalette(palette())
    with replacing(path) as scratch:
        image.save(scratch, "PNG")


def _labels(image: Image.Image, *, lossy: bool) -> NDArray:
    if image.mode in ("I", "F"):
        return np.asarray(image)
    if image.mode == "L" or image.mode.startswith("I;16"):
        return _from_grey(np.asarray(image).astype(np.uint8 if image.mode == "L" else np.uint16), lossy)
    if image.mode == "P" and bytes(image.getpalette() or ()) == palette():
        return np.asarray(image)
    rgb = _visible_colours(np.asarray(image.convert("RGBA")))
    if image.mode == "P" and _indices_are_labels(indices := np.asarray(image), rgb):
        return indices
    if image.mode == "LA":
        return _from_grey(np.ascontiguousarray(rgb[..., 0]), lossy)
    return _from_colour(rgb, lossy)


def _visible_colours(rgba: NDArray) -> NDArray:
    """(H, W, 3), black wherever there is no label. Paint may be translucent, so opacity is relative."""
    alpha = rgba[..., 3]
    visible = alpha > alpha.max() // 2
    if visible.all():
        return rgba[..., :3]
    painted = _brightness(rgba) > 0
    # On opaque black, translucent paint is measured against itself.
    strongest = alpha[painted].max(initial=0)
    if strongest or not visible.any():
        return cv2.merge([channel * (alpha > strongest // 2) for channel in cv2.split(rgba)[:3]])
    border = np.concatenate([visible[0], visible[-1], visible[:, 0], visible[:, -1]])
    if border.mean() > 0.5:
        raise Refusal(
            "it is black with transparent holes, so either could be the label", "Save it as white on black"
        )
    return np.repeat(visible[..., None] * np.uint8(255), 3, axis=2)  # Black paint on a clear sheet


def _indices_are_labels(indices: NDArray, rgb: NDArray) -> bool:
    """Not in a plain black-and-white picture, nor where an editor chose the palette to suit the colours."""
    blank = _brightness(rgb) == 0
    if blank.all():
        return len(np.unique(indices)) > 1
    if (blank | (rgb == 255).all(axis=2)).all() or (blank & (indices != 0)).any():
        return False
    return not any(map(_is_soft, cv2.split(rgb)))


def _from_grey(values: NDArray, lossy: bool) -> NDArray:
    top = values.max()
    white = 255 if top <= 255 else 65535
    if not top or ((values == 0) | (values == white)).all():
        return values > 0
    if lossy or _is_soft(values):
        return _harden(values, white)
    return _few(values) if values.dtype == np.uint8 else values


def _from_colour(rgb: NDArray, lossy: bool) -> NDArray:
    brightness = _brightness(rgb)
    if brightness.any() and (lossy or any(map(_is_soft, cv2.split(rgb)))):
        inside = _harden(brightness, 255)
        painted = rgb[inside]
        hues = label_of_colour((painted > painted.max(axis=1, keepdims=True) // 2) * np.uint8(255))
        colour = label_of_colour((np.median(painted, axis=0, keepdims=True) > 127) * np.uint8(255))
        if (hues != colour).mean() > 0.01:
            raise Refusal("it has several colours with soft or JPEG-damaged edges", _HARD_EDGES)
        return inside * colour
    labels = np.zeros(brightness.shape, np.uint32)
    labels[brightness > 0] = label_of_colour(rgb[brightness > 0])
    return _few(labels)


def _brightness(rgb: NDArray) -> NDArray:
    return np.maximum.reduce(cv2.split(rgb)[:3])


def _few(labels: NDArray) -> NDArray:
    if (count := len(np.unique(labels[labels > 0]))) > _MAX_COLOURS:
        raise Refusal(f"it has {count:,} shades, like a picture and not a mask", _HARD_EDGES)
    return labels


def _is_soft(values: NDArray) -> bool:
    """Whether some value is found only on slopes, between a darker and a brighter neighbour."""
    if values.max() < _VISIBLE:
        return False
    darkest, brightest = _extremes(values, 3)
    on_slope = np.bincount(values[(darkest < values) & (values < brightest)])
    if not on_slope.any():
        return False
    return bool((on_slope > 0.9 * np.bincount(values.ravel())[: len(on_slope)]).any())


def _harden(values: NDArray, white: int) -> NDArray[np.bool_]:
    """Cut white on black at half brightness, where blurring leaves the edge. Anything else is refused."""
    darkest, brightest = _extremes(values, 5)
    plateau = (brightest - darkest <= white // 16) & (values > white // 8) & (values < white - white // 8)
    if values.max() < white - white // 4 or plateau.any():
        raise Refusal("it has soft or JPEG-damaged edges, and is not plain white on black", _HARD_EDGES)
    inside = values > white // 2
    near_edge = np.not_equal(*_extremes(inside.view(np.uint8), 3))
    if near_edge.mean() > 0.5:
        raise Refusal("it is speckled, like a picture and not a mask", _HARD_EDGES)
    return inside


def _extremes(values: NDArray, side: int) -> tuple[NDArray, NDArray]:
    window = np.ones((side, side), np.uint8)
    return cv2.erode(values, window), cv2.dilate(values, window)
