"""Knowing a file by its first bytes."""

import re
import struct
import zlib
from dataclasses import dataclass
from typing import BinaryIO, Literal

from ussl_monai.io.errors import Refusal


@dataclass(frozen=True)
class Format:
    """`name` is FFmpeg's demuxer for a video, Pillow's plugin for a still, and a volume's format."""

    kind: Literal["dicom", "video", "still", "volume"]
    name: str = ""


DICOM = Format("dicom")
GZIP = b"\x1f\x8b"
CLIP_SUFFIXES = (
    *(".dcm", ".dicom", ".ima"),
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg", ".gif"),
    *(".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff"),
    *(".nii", ".nii.gz", ".nrrd", ".mha"),
)

# The header's length in either byte order, then the magic of version 1 or 2
_NIFTI = rb"(\x5c\x01\0\0|\0\0\x01\x5c).{340}n\+1\0|(\x1c\x02\0\0|\0\0\x02\x1c)n\+2\0"

# Naming the demuxer keeps FFmpeg from probing, and so away from playlists and other formats that open files.
_SIGNATURES = [
    (rb".{128}DICM", DICOM),  # First, because the preamble may hold a TIFF header.
    (_NIFTI, Format("volume", "NIfTI")),
    (rb"NRRD000\d", Format("volume", "NRRD")),
    (rb"(\w+ *=[^\n]*\n)*NDims *=", Format("volume", "MetaImage")),
    (rb"\x89PNG\r\n\x1a\n", Format("still", "PNG")),
    (rb"\xff\xd8\xff", Format("still", "JPEG")),
    (rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0", Format("still", "BMP")),
    (rb"II[*+]\0|MM\0[*+]", Format("still", "TIFF")),
    (rb".{4}ftyp(?!M4A|heic|heix|mif1|avif)|\0.{3}(moov|mdat|wide|free|skip)", Format("video", "mov")),
    (rb"RIFF.{4}AVI ", Format("video", "avi")),
    (rb"\x1a\x45\xdf\xa3", Format("video", "matroska")),
    (rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11", Format("video", "asf")),
    (rb"GIF8[79]a", Format("video", "gif")),
    (rb"\0\0\x01\xba", Format("video", "mpeg")),
    (rb"G[\0\x40][\0-\x1f].{185}G.{187}G|.{4}G[\0\x40][\0-\x1f].{189}G.{191}G", Format("video", "mpegts")),
    (rb"\0\0\x01\xb3", Format("video", "mpegvideo")),
    (rb"\0\0\0?\x01[\x09\x27\x47\x67]", Format("video", "h264")),
    (rb"\0\0\0?\x01[\x40\x46]\x01", Format("video", "hevc")),
    # No preamble: a first element of group 2 or 8, with an explicit VR or a short implicit length.
    (rb"[\x02\x08]\0[\0-\x20]\0(UL|OB|UI|CS|DA|TM|[\0-\x80]\0\0\0)", DICOM),
]


def identify(file: BinaryIO) -> Format | None:
    """The format of a seekable stream, which is left at its start."""
    file.seek(0)
    head = file.read(4096)
    file.seek(0)
    if not head:
        raise Refusal("the file is empty")
    if head.startswith(GZIP):
        return Format("volume", "NIfTI") if re.match(_NIFTI, _inflate(head), re.DOTALL) else None
    return next((found for pattern, found in _SIGNATURES if re.match(pattern, head, re.DOTALL)), None)


def _inflate(head: bytes) -> bytes:
    try:
        return zlib.decompressobj(wbits=31).decompress(head, 512)
    except zlib.error:
        return b""


def is_cut_short(file: BinaryIO, demuxer: str) -> bool:
    """Whether a video container declares more bytes than there are.

    FFmpeg plays what it finds of such a file without complaint. Frame counts cannot tell: edit lists and
    dropped frames make those of sound files differ too. MPEG streams declare no length.
    """
    size = file.seek(0, 2)
    if demuxer == "gif":
        file.seek(max(size - 64, 0))
        return not file.read().rstrip(b"\0\r\n").endswith(b"\0;")
    chunk_length = {"mov": _mov_box, "avi": _riff_chunk, "matroska": _ebml_element, "asf": _asf_object}
    position = 0
    while demuxer in chunk_length and position < size:
        file.seek(position)
        length = chunk_length[demuxer](file.read(24).ljust(24, b"\0"))
        if not length:
            break
        position += length
    return position > size


# Each gives the length of the top-level chunk that starts with `head`, or 0 if that is open-ended or unknown.


def _mov_box(head: bytes) -> int:
    length, name, long_length = struct.unpack_from(">I4sQ", head)
    if name not in b"ftyp moov mdat moof wide free skip uuid meta sidx".split():
        return 0
    return long_length if length == 1 else length


def _riff_chunk(head: bytes) -> int:
    name, length = struct.unpack_from("<4sI", head)
    return length + 8 if name == b"RIFF" and length != 0xFFFFFFFF else 0


def _ebml_element(head: bytes) -> int:
    if head[:4] not in (b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"):  # Header, Segment
        return 0
    width = 9 - head[4].bit_length()
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(head[4 : 4 + width]) & unknown
    return 0 if length == unknown else 4 + width + length


def _asf_object(head: bytes) -> int:
    is_header_or_data = head[1:8] == b"\x26\xb2\x75\x8e\x66\xcf\x11"
    return int.from_bytes(head[16:24], "little") if is_header_or_data else 0
