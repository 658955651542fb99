"""PNG, JPEG, BMP and TIFF pictures."""

from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, ImageSequence

from ussl_monai.io import grey
from ussl_monai.io.clip import Clip
from ussl_monai.io.errors import Refusal
from ussl_monai.io.limits import MAX_SIDE, check_size


def read_still(file: BinaryIO, plugin: str) -> Clip:
    """One untimed frame, or one for each page of a TIFF stack or animated PNG."""
    with open_picture(file, plugin) as image:
        if plugin == "JPEG":  # Any further pictures in a JPEG are previews.
            image.draft("L", None)
            return Clip(grey.stack([_grey(image)], 1))
        count = getattr(image, "n_frames", 1)
        return Clip(grey.stack(map(_grey, ImageSequence.Iterator(image)), count))


def open_picture(file: BinaryIO, plugin: str) -> Image.Image:
    try:
        return Image.open(file, formats=[plugin])
    except Image.DecompressionBombError as error:
        raise Refusal(f"the picture is past the limit of {MAX_SIDE} a side", "Export it smaller") from error
    except Image.UnidentifiedImageError as error:
        raise Refusal(f"the {plugin} file is damaged or cut short") from error


def _grey(image: Image.Image) -> NDArray:
    check_size(1, image.height, image.width)
    if image.mode in ("I", "F"):
        raise Refusal("its signed or 32-bit pixels have no known range", "Export it with 8 or 16 bits")
    upright = ImageOps.exif_transpose(image)
    if upright.mode.startswith("I;16"):
        return grey.to_8_bits(np.asarray(upright), 16)
    upright.info.pop("transparency", None)
    return np.asarray(upright.convert("L"))
