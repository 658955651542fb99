"""Any supported file, known by its content.

Each reader is imported on first use: their codecs are slow to load, and most commands need none.
"""

import os
import stat
from pathlib import Path
from typing import BinaryIO

from ussl_monai.io.clip import Clip, Header
from ussl_monai.io.errors import Refusal, reading
from ussl_monai.io.formats import Format, identify
from ussl_monai.io.volume import open_volume


def read_clip(path: str | os.PathLike[str]) -> Clip:
    """Decode a DICOM image, a video, a still picture or a volume. Safe to call from several threads.

    Raises:
        InputError: For any file that cannot be read whole.
    """
    path = Path(path)
    with reading(path), open_file(path) as file:
        found = _known_format(file)
        if found.kind == "dicom":
            from ussl_monai.io.dicom import read_dicom

            return read_dicom(file)
        if found.kind == "video":
            from ussl_monai.io.video import read_video

            return read_video(file, found.name)
        if found.kind == "volume":
            from ussl_monai.io.volume_clip import read_volume

            return read_volume(open_volume(path, file, found.name))
        from ussl_monai.io.still import read_still

        return read_still(file, found.name)


def read_header(path: str | os.PathLike[str]) -> Header:
    """Read no pixels, so damage among them goes unseen. Only DICOM names a patient or a mode.

    Raises:
        InputError: If the file is no clip, or its DICOM header cannot be read.
    """
    path = Path(path)
    with reading(path), open_file(path) as file:
        kind = _known_format(file).kind
        if kind != "dicom":
            return Header(opens_in_viewers=kind != "video", is_picture=kind == "still")
        from ussl_monai.io.dicom import read_dicom_header

        return read_dicom_header(file)


def digest_pixels(path: Path) -> str | None:
    """The same for two exports of one DICOM cine, whatever their headers. None for any other file."""
    with reading(path), open_file(path) as file:
        if _known_format(file).kind != "dicom":
            return None
        from ussl_monai.io.dicom import digest_cine

        return digest_cine(file)


def open_file(path: Path) -> BinaryIO:
    """Open a regular file; a pipe or a device would block for ever."""
    mode = path.stat().st_mode
    if stat.S_ISDIR(mode):
        raise IsADirectoryError(path)
    if not stat.S_ISREG(mode):
        raise Refusal("not a regular file", "Save the clip as a file first")
    return path.open("rb")


def _known_format(file: BinaryIO) -> Format:
    found = identify(file)
    if found is None:
        raise Refusal("not DICOM, video or a still picture", "Export the clip as DICOM, MP4 or AVI")
    return found
