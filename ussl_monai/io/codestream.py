"""One compressed DICOM frame: JPEG, JPEG-LS or JPEG 2000.

The stream is trusted over the DICOM header for its codec, size and colour space, since transcoders often
leave the header stale.
"""

import struct
from dataclasses import dataclass

import imagecodecs
from numpy.typing import NDArray

from ussl_monai.io import grey
from ussl_monai.io.errors import Refusal
from ussl_monai.io.limits import check_size

_JPEG = b"\xff\xd8"
_J2K = b"\xff\x4f\xff\x51"
_JP2 = b"\0\0\0\x0cjP  "
FRAME_STARTS = (_JPEG + b"\xff", _J2K, _JP2)

_END = b"\xff\xd9"
_JFIF, _ADOBE, _SCAN = 0xE0, 0xEE, 0xDA
_DCT, _LOSSLESS, _JPEG_LS = (0xC0, 0xC1, 0xC2, 0xC9, 0xCA), 0xC3, 0xF7


@dataclass(frozen=True)
class Picture:
    """One channel of a frame: (H, W) grey levels, luma or palette indices, of at most `bits` bits."""

    values: NDArray
    bits: int


def one_channel(samples: NDArray, *, ybr: bool) -> NDArray:
    """(H, W) from (H, W) or (H, W, channels)."""
    if samples.ndim == 2:
        return samples
    return samples[..., 0] if ybr or samples.shape[2] < 3 else grey.luma(samples[..., :3])


def decode(data: bytes, *, header_says_ybr: bool) -> Picture:
    """The header's word on colour counts only where the stream has none."""
    if not data.startswith(FRAME_STARTS):
        raise Refusal("a frame is damaged: it is not JPEG, JPEG-LS or JPEG 2000")
    if data.startswith(_JPEG):
        return _decode_jpeg(data, header_says_ybr)
    return _decode_jpeg_2000(data, header_says_ybr)


def _decode_jpeg(data: bytes, header_says_ybr: bool) -> Picture:
    segments, scan_start = _segments(data)
    # libjpeg would fill the missing part with grey.
    if data.rfind(_END) < scan_start:
        raise Refusal("a frame is cut short")
    process = next((marker for marker in (*_DCT, _LOSSLESS, _JPEG_LS) if marker in segments), None)
    if process is None:
        raise Refusal("its kind of JPEG is not supported", "Export it uncompressed or as baseline JPEG")
    bits, rows, columns, channels = struct.unpack_from(">BHHB", segments[process])
    check_size(1, rows, columns)

    if process == _JPEG_LS:
        samples = imagecodecs.jpegls_decode(data)
    elif channels == 1:
        samples = imagecodecs.jpeg_decode(data)
    elif process == _LOSSLESS:  # Naming one space on both sides gives the samples as stored.
        samples = imagecodecs.jpeg_decode(data, colorspace="RGB", outcolorspace="RGB")
    else:  # Asked for grey, libjpeg skips the chroma's inverse transform and upsampling.
        space = "YCbCr" if _is_ybr(segments, segments[process], header_says_ybr) else "RGB"
        samples = imagecodecs.jpeg_decode(data, colorspace=space, outcolorspace="GRAYSCALE")
    return Picture(one_channel(samples, ybr=header_says_ybr), bits)


def _segments(data: bytes) -> tuple[dict[int, bytes], int]:
    """The marker segments before the first scan, and where that starts."""
    segments: dict[int, bytes] = {}
    position = len(_JPEG)
    while data[position + 1] != _SCAN:
        if data[position] != 0xFF or data[position + 1] == 0xFF:  # Padding
            position += 1
            continue
        marker, length = struct.unpack_from(">xBH", data, position)
        segments.setdefault(marker, data[position + 4 : position + 2 + length])
        position += 2 + length
    return segments, position


def _is_ybr(segments: dict[int, bytes], frame_header: bytes, header_says_ybr: bool) -> bool:
    names, sampling = frame_header[6::3], frame_header[7::3]
    if names.upper() == b"RGB":
        return False
    if (adobe := segments.get(_ADOBE, b"")).startswith(b"Adobe"):
        return adobe[11] != 0
    subsampled = len(set(sampling)) > 1
    return subsampled or segments.get(_JFIF, b"").startswith(b"JFIF") or header_says_ybr


def _decode_jpeg_2000(data: bytes, header_says_ybr: bool) -> Picture:
    start = data.index(_J2K)
    right, bottom, left, top, depth = struct.unpack_from(">4I18xB", data, start + 8)
    check_size(1, bottom - top, right - left)
    position = start + 2
    while data[position + 1] != 0x52:  # Coding style
        position += 2 + int.from_bytes(data[position + 2 : position + 4])
    # The decoder undoes the stream's own colour transform, which leaves RGB.
    has_colour_transform = data[position + 8] != 0
    samples = imagecodecs.jpeg2k_decode(data[start:])
    return Picture(one_channel(samples, ybr=header_says_ybr and not has_colour_transform), (depth & 0x7F) + 1)
