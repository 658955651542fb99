"""Stored DICOM values become the grey levels that the screen showed."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.pixels import apply_color_lut

from ussl_monai.io import grey
from ussl_monai.io.codestream import Picture


def displayed(pictures: Iterable[Picture], dataset: Dataset) -> Iterator[NDArray]:
    """Apply bit depth, sign, palette and inversion. Windows are a viewer's choice and are left out."""
    photometric = dataset.get("PhotometricInterpretation")
    palette = _grey_palette(dataset) if photometric == "PALETTE COLOR" else None
    signed = dataset.get("PixelRepresentation") == 1
    allocated, stored = dataset.BitsAllocated, dataset.get("BitsStored")
    for picture in pictures:
        if palette is not None:
            yield grey.look_up(palette, picture.values)
            continue
        values = picture.values
        if signed:
            values = values.view(f"i{values.itemsize}")
        frame = grey.to_8_bits(values, _bits(picture, allocated, stored))
        yield 255 - frame if photometric == "MONOCHROME1" else frame


def _bits(picture: Picture, allocated: int, stored: int | None) -> int:
    if picture.bits > allocated:  # The header cannot be describing this stream.
        return picture.bits
    return min(picture.bits, stored or picture.bits)


def _grey_palette(dataset: Dataset) -> NDArray[np.uint8]:
    indices = np.arange(1 << 16, dtype=np.uint16)
    colours = apply_color_lut(indices[None], dataset)[..., :3]
    # Some scanners put 8-bit colours in 16-bit entries.
    return grey.to_8_bits(grey.luma(colours)[0], 16 if colours.max() > 255 else 8)
