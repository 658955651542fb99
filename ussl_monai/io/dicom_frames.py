"""The frames in a DICOM Pixel Data element, read from the file one at a time."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

import imagecodecs
import numpy as np
from pydicom import Dataset

from ussl_monai.io import codestream
from ussl_monai.io.codestream import Picture, one_channel
from ussl_monai.io.errors import CutShort, Refusal

Fragment = tuple[int, int]  # Offset in the file, length

_ITEM = b"\xfe\xff\x00\xe0"
_END_OF_ITEMS = b"\xfe\xff\xdd\xe0"


def missing_frames(declared: int, held: int) -> Refusal:
    return Refusal(f"the header says {declared} frames, the file holds {held}")


def uncompressed(file: BinaryIO, dataset: Dataset, count: int, length: int, vr: str) -> Iterator[Picture]:
    """`file` stands at the first of `length` bytes of pixels. Checks the length before it returns."""
    shape = (dataset.Rows, dataset.Columns)
    channels = dataset.get("SamplesPerPixel") or 1
    big_endian = dataset.original_encoding[1] is False
    dtype = _dtype(dataset, ">" if big_endian else "<")
    plane_size = shape[0] * shape[1] * dtype.itemsize
    # Tools that decompress JPEG often keep the 422 in the header of what is now full-size data.
    subsampled = _photometric(dataset).endswith("_422") and length < count * plane_size * channels
    size = plane_size * (2 if subsampled else channels)
    start = file.tell()
    if file.seek(0, 2) < start + min(length, count * size):
        raise CutShort
    if length < count * size:
        raise missing_frames(count, length // size)
    swapped_bytes = big_endian and dtype.itemsize == 1 and vr == "OW"

    def frame(index: int) -> Picture:
        offset = start + index * size
        if swapped_bytes:  # Stored as 16-bit words, which an odd-sized frame straddles.
            lead = index * size % 2
            file.seek(offset - lead)
            words = np.frombuffer(file.read(size + (size + lead) % 2 + lead), np.uint16)
            samples = words.byteswap().view(dtype)[lead : lead + size]
        else:
            file.seek(offset)
            samples = np.frombuffer(file.read(size), dtype).astype(dtype.newbyteorder("="), copy=False)
        if subsampled:  # Y Y Cb Cr
            return Picture(samples.reshape(-1, 4)[:, :2].reshape(shape), 8 * dtype.itemsize)
        return _picture(samples, dataset, planar=dataset.get("PlanarConfiguration") == 1)

    return map(frame, range(count))


def find_fragments(file: BinaryIO) -> list[Fragment]:
    """Walk the items of encapsulated pixel data. The offset table, often empty or stale, is skipped."""
    position = file.tell()
    size = file.seek(0, 2)
    items: list[Fragment] = []
    while True:
        file.seek(position)
        head = file.read(8)
        if head.startswith(_END_OF_ITEMS):
            return items[1:]
        if len(head) < 8:
            raise CutShort
        tag, length = struct.unpack("<4sI", head)
        if tag != _ITEM:
            raise Refusal("the file is damaged inside its pixel data")
        items.append((position + 8, length))
        position += 8 + length
        if position > size:
            raise CutShort


def group_into_frames(file: BinaryIO, fragments: list[Fragment]) -> list[list[Fragment]]:
    """A frame begins with each fragment that opens a codestream."""
    frames: list[list[Fragment]] = []
    for offset, length in fragments:
        file.seek(offset)
        if file.read(min(length, 8)).startswith(codestream.FRAME_STARTS) or not frames:
            frames.append([])
        frames[-1].append((offset, length))
    return frames


def join(file: BinaryIO, fragments: list[Fragment]) -> bytes:
    parts = []
    for offset, length in fragments:
        file.seek(offset)
        parts.append(file.read(length))
    return b"".join(parts)


def decode_rle(data: bytes, dataset: Dataset) -> Picture:
    dtype = _dtype(dataset, "<")
    pixels = dataset.Rows * dataset.Columns
    count, *starts = struct.unpack_from("<16I", data)
    # One PackBits segment for each byte of each channel, high byte first, each of which may be padded.
    bounds = zip(starts[:count], [*starts[1:count], len(data)], strict=True)
    planes = np.stack([_unpack_bits(data[start:end], pixels) for start, end in bounds])
    low_first = planes.reshape(-1, dtype.itemsize, pixels)[:, ::-1].transpose(0, 2, 1)
    return _picture(np.ascontiguousarray(low_first).view(dtype), dataset, planar=True)


def _unpack_bits(segment: bytes, pixels: int) -> np.ndarray:
    try:
        plane = imagecodecs.packbits_decode(segment)
    except imagecodecs.PackbitsError:  # A byte that pads the segment to even length reads as a broken run.
        plane = imagecodecs.packbits_decode(segment[:-1])
    if len(plane) < pixels:
        raise Refusal("a frame is cut short")
    return np.frombuffer(plane, np.uint8, pixels)


def says_ybr(dataset: Dataset) -> bool:
    """YBR_ICT and YBR_RCT name a step inside JPEG 2000; decoded, those pixels are RGB."""
    return _photometric(dataset).startswith(("YBR_FULL", "YBR_PARTIAL"))


def _photometric(dataset: Dataset) -> str:
    return dataset.get("PhotometricInterpretation") or ""


def _dtype(dataset: Dataset, byte_order: str) -> np.dtype:
    bits = dataset.BitsAllocated
    if bits not in (8, 16, 32):
        raise Refusal(f"{bits}-bit pixels are not supported", "Export it with 8 or 16 bits")
    return np.dtype(f"{byte_order}u{bits // 8}")


def _picture(samples: np.ndarray, dataset: Dataset, *, planar: bool) -> Picture:
    rows, columns = dataset.Rows, dataset.Columns
    if planar:
        pixels = samples.reshape(-1, rows, columns).transpose(1, 2, 0)
    else:
        pixels = samples.reshape(rows, columns, -1)
    return Picture(one_channel(pixels, ybr=says_ybr(dataset)), 8 * samples.itemsize)
