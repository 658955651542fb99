"""Telling a mask from a scan by its pixels. A name alone never makes a file a mask."""

import os
from collections.abc import Iterable
from itertools import islice
from typing import BinaryIO

import cv2
import numpy as np
from numpy.typing import NDArray

from ussl_monai.io.limits import check_size
from ussl_monai.io.still import open_picture
from ussl_monai.io.volume import Volume

_PLANES_SAMPLED = 8
_MAX_LABELS = 16
_MAX_PIECES = 64  # Speckle breaks into thousands, however few greys it is stored in.
_MAX_PNG_BYTES_PER_PIXEL, _PNG_HEADER_BYTES = 0.1, 4096
_DARK, _BRIGHT = 32, 192
_MAX_STRAY_SHARE = 0.025  # Of a soft mask's lit area, away from its bright cores.


def volume_is_mask(volume: Volume, *, named: bool) -> bool:
    """`named` says that its path calls it a mask, which lets a ragged one pass too."""
    return _all_labels((plane for plane in volume.planes() if plane.any()), named)


def picture_is_mask(file: BinaryIO, plugin: str, *, named: bool) -> bool:
    """If `named`, a blank picture passes too, and white on black with soft or JPEG-damaged edges."""
    size = os.fstat(file.fileno()).st_size
    with open_picture(file, plugin) as image:
        check_size(1, image.height, image.width)
        # Spares a folder of scans from being decoded twice.
        busy = size > _PNG_HEADER_BYTES + _MAX_PNG_BYTES_PER_PIXEL * image.height * image.width
        if not named and (plugin == "JPEG" or (plugin == "PNG" and busy)):
            return False

        def page(index: int) -> NDArray:
            image.seek(index)
            return np.asarray(image)

        pages = map(page, range(1 if plugin == "JPEG" else getattr(image, "n_frames", 1)))
        drawn = list(islice((page for page in pages if (page != page[0, 0]).any()), _PLANES_SAMPLED))
        if not drawn:
            return named
        return _all_labels(drawn, named) or (named and image.mode != "P" and all(map(_is_two_tone, drawn)))


def _all_labels(planes: Iterable[NDArray], named: bool) -> bool:
    return all(_holds_labels(plane, named) for plane in islice(planes, _PLANES_SAMPLED))


def _holds_labels(plane: NDArray, named: bool) -> bool:
    if plane.ndim == 3:
        plane = plane @ 256.0 ** np.arange(plane.shape[2])
    values = np.unique(plane)
    if len(values) > _MAX_LABELS:
        return False
    pieces = sum(cv2.connectedComponents((plane == value).astype(np.uint8))[0] - 1 for value in values)
    return pieces <= _MAX_PIECES or (named and len(values) <= _MAX_LABELS // 2)


def _is_two_tone(page: NDArray) -> bool:
    """Whether every grey lies at the edge of something solid and bright. In a scan, most lie elsewhere."""
    if page.dtype != np.uint8:
        return False
    brightness = np.atleast_3d(page)[..., :3].max(axis=2)
    solid = cv2.morphologyEx((brightness > _BRIGHT).astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
    near = cv2.dilate(solid, np.ones((9, 9))).astype(bool)
    lit = brightness > _DARK
    return bool(solid.sum() > lit.sum() / 3 and (lit & ~near).sum() < _MAX_STRAY_SHARE * lit.sum())
