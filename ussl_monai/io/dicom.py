"""DICOM images and cine loops."""

import hashlib
import io
import struct
import warnings
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

import pydicom
from pydicom import Dataset, uid

from ussl_monai.io import codestream, dicom_frames, dicom_tags, grey
from ussl_monai.io.clip import Clip, Header
from ussl_monai.io.codestream import Picture
from ussl_monai.io.dicom_display import displayed
from ussl_monai.io.dicom_grid import viewer_grid
from ussl_monai.io.errors import CutShort, NotAClip, Refusal
from ussl_monai.io.formats import identify
from ussl_monai.io.limits import check_size
from ussl_monai.io.threads import cores_are_free, map_ahead
from ussl_monai.io.video import read_video

# These report header faults that pydicom then works round, without naming the file. `catch_warnings` would
# be narrower, but it is not safe among threads.
warnings.filterwarnings("ignore", category=UserWarning, module=r"pydicom\.(charset|filereader|valuerep)")

_PIXEL_DATA_TAGS = {b"\xe0\x7f\x10\x00": "<", b"\x7f\xe0\x00\x10": ">"}
_ENCAPSULATED = 0xFFFFFFFF
# Pixels. A smaller frame decodes in about the time that it takes to hand it to a thread.
_WORTH_A_THREAD = 200_000
_JPEG_FAMILY = {*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes}


def read_dicom_header(file: BinaryIO) -> Header:
    return dicom_tags.header(_parse(file)[0])


def dicom_size(file: BinaryIO) -> tuple[int, int, int]:
    """(W, H, T), as the header declares it."""
    dataset, _ = _parse(file)
    return dataset.Columns, dataset.Rows, _declared_frames(dataset)


def digest_cine(file: BinaryIO) -> str | None:
    """Of the stored pixels alone, which anonymisers leave as they are.

    None for a single frame: a logo or an empty report page can be the same for every patient.
    """
    dataset, file = _parse(file)
    if _declared_frames(dataset) < 2:
        return None
    _enter_pixel_data(file)
    pixels = hashlib.sha256()
    while block := file.read(1 << 20):
        pixels.update(block)
    return pixels.hexdigest()


def _declared_frames(dataset: Dataset) -> int:
    return int(dataset.get("NumberOfFrames") or 1)


def read_dicom(file: BinaryIO) -> Clip:
    dataset, file = _parse(file)
    count = _declared_frames(dataset)
    check_size(count, dataset.Rows, dataset.Columns)
    syntax = dataset.file_meta.get("TransferSyntaxUID")
    spacing, grid = dicom_tags.spacing_mm(dataset), viewer_grid(dataset)
    vr, length = _enter_pixel_data(file)

    if length != _ENCAPSULATED:
        pictures = dicom_frames.uncompressed(file, dataset, count, length, vr)
    elif syntax in uid.MPEGTransferSyntaxes:
        video = _embedded_video(file, count)
        fps, times = dicom_tags.frame_timing(dataset, len(video.frames))
        return Clip(video.frames, fps or video.fps, times if fps else video.times_s, spacing, grid)
    else:
        pictures, count = _compressed(file, dataset, count)
    frames = grey.stack(displayed(pictures, dataset), count)
    fps, times = dicom_tags.frame_timing(dataset, count)
    return Clip(frames, fps, times, spacing, grid)


def _parse(file: BinaryIO) -> tuple[Dataset, BinaryIO]:
    """The header, and a stream that stands at the pixel data's tag."""
    dataset = pydicom.dcmread(file, stop_before_pixels=True, force=True)
    if dataset.file_meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        file = dataset.buffer  # type: ignore[assignment]
    position = file.tell()
    tag = file.read(4)
    if tag not in _PIXEL_DATA_TAGS:
        if len(tag) == 4:
            raise Refusal("floating-point pixels are not supported", "Export it with 8 or 16 bits")
        raise _without_pixels(dataset)
    file.seek(position)
    for keyword in ("Rows", "Columns", "BitsAllocated"):
        if dataset.get(keyword) is None:
            raise Refusal(f"the header is damaged: it has no {keyword}")
    return dataset, file


def _without_pixels(dataset: Dataset) -> Refusal:
    sop_class = dataset.get("SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID")
    if sop_class == uid.MediaStorageDirectoryStorage:
        return NotAClip("a DICOMDIR index, not a clip", f"Name its folder or {_listed_files(dataset)}")
    if "Rows" in dataset or "SOPInstanceUID" not in dataset or not sop_class or "Image" in sop_class.name:
        return Refusal("the file is cut short, or was saved without its pixels")
    kind = "structured report" if " SR " in sop_class.name else f"DICOM object ({sop_class.name})"
    return NotAClip(f"a {kind} with no image", "Name the study's image files instead")


def _listed_files(index: Dataset) -> str:
    records = index.get("DirectoryRecordSequence") or []
    ids = [record.ReferencedFileID for record in records if record.get("ReferencedFileID")]
    names = [parts if isinstance(parts, str) else "/".join(parts) for parts in ids]
    more = f" and {len(names) - 3} more" if len(names) > 3 else ""
    return f"the clips it lists: {', '.join(names[:3]) or 'none'}{more}"


def _enter_pixel_data(file: BinaryIO) -> tuple[str, int]:
    """Step over the element's header, whose own bytes show its encoding. Returns its VR and length."""
    head = file.read(8)
    # Read as an implicit length, these would be about 20 kB: smaller than any scanner's frame.
    explicit = head[4:8] in (b"OB\0\0", b"OW\0\0", b"UN\0\0")
    length = file.read(4) if explicit else head[4:]
    if len(length) < 4:
        raise CutShort
    return head[4:6].decode() if explicit else "OW", struct.unpack(_PIXEL_DATA_TAGS[head[:4]] + "I", length)[
        0
    ]


def _compressed(file: BinaryIO, dataset: Dataset, declared: int) -> tuple[Iterator[Picture], int]:
    syntax = dataset.file_meta.get("TransferSyntaxUID")
    fragments = dicom_frames.find_fragments(file)
    if syntax == uid.RLELossless:
        frames = [[fragment] for fragment in fragments]
        pictures: Iterator[Picture] = (
            dicom_frames.decode_rle(dicom_frames.join(file, frame), dataset) for frame in frames
        )
    elif syntax is None or syntax in _JPEG_FAMILY:
        frames = dicom_frames.group_into_frames(file, fragments)
        decode = partial(codestream.decode, header_says_ybr=dicom_frames.says_ybr(dataset))
        streams = (dicom_frames.join(file, frame) for frame in frames)
        large = dataset.Rows * dataset.Columns >= _WORTH_A_THREAD
        pictures = map_ahead(decode, streams) if large and cores_are_free() else map(decode, streams)
    else:
        raise Refusal(
            f"its compression ({syntax.name}) is not supported", "Export it uncompressed or as JPEG"
        )
    if len(frames) < declared:
        raise dicom_frames.missing_frames(declared, len(frames))
    return pictures, len(frames)


def _embedded_video(file: BinaryIO, declared: int) -> Clip:
    stream = io.BytesIO(dicom_frames.join(file, dicom_frames.find_fragments(file)))
    found = identify(stream)
    if found is None or found.kind != "video":
        raise Refusal("the video stream inside it is damaged")
    video = read_video(stream, found.name)
    if len(video.frames) < declared:
        raise dicom_frames.missing_frames(declared, len(video.frames))
    return video
