"""What a clip will take in memory, and giving memory back."""

import ctypes
import math
import platform
from pathlib import Path
from typing import BinaryIO

from ussl_monai.io.errors import InputError, reading
from ussl_monai.io.formats import Format, identify
from ussl_monai.io.read import open_file


def grey_bytes(path: Path) -> int:
    """The size of the frames that `read_clip` would give, without decoding. 0 if it will refuse the file."""
    try:
        with reading(path), open_file(path) as file:
            found = identify(file)
            return math.prod(_size(path, file, found)) if found else 0
    except InputError:
        return 0


def _size(path: Path, file: BinaryIO, found: Format) -> tuple[int, int, int]:
    if found.kind == "dicom":
        from ussl_monai.io.dicom import dicom_size

        return dicom_size(file)
    if found.kind == "video":
        from ussl_monai.io.video import video_size

        return video_size(file, found.name)
    if found.kind == "still":
        from ussl_monai.io.still import open_picture

        with open_picture(file, found.name) as image:
            return *image.size, getattr(image, "n_frames", 1)
    from ussl_monai.io.volume import open_volume

    return open_volume(path, file, found.name).size


def release_freed_memory() -> None:
    """Runs have glibc keep freed pages for speed, and it keeps a long clip's gigabytes as readily."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
