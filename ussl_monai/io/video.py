"""Video files, and video streams inside DICOM, through FFmpeg."""

from collections.abc import Iterator
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import ColorRange
from numpy.typing import NDArray

from ussl_monai.io import grey, timing
from ussl_monai.io.clip import Clip
from ussl_monai.io.errors import CutShort, Refusal
from ussl_monai.io.formats import is_cut_short
from ussl_monai.io.limits import check_size

_STUDIO_TO_FULL = np.rint((np.arange(256) - 16) * 255 / 219).clip(0, 255).astype(np.uint8)
_LUMA_IN_FIRST_PLANE = {
    f"{family}{sampling}p" for family in ("yuv", "yuvj") for sampling in (410, 411, 420, 422, 440, 444)
}
# These carry no clock; FFmpeg would assume 25 fps.
_BARE_STREAMS = {"h264", "hevc"}


def read_video(file: BinaryIO, demuxer: str) -> Clip:
    """Decode the first video stream, upright, timed by its timestamps."""
    if is_cut_short(file, demuxer):
        raise CutShort
    *_, capacity = video_size(file, demuxer)
    times: list[float | None] = []
    with _open(file, demuxer) as container:
        stream = _video_stream(container)
        frames = grey.stack(_decode(container, stream, times), capacity)
        rate = stream.guessed_rate
    if len(frames) == 1 or demuxer in _BARE_STREAMS:
        return Clip(frames)
    known = [time for time in times if time is not None]
    if len(known) < len(times):
        return Clip(frames, *timing.from_rate(float(rate or 0), len(frames)))
    # Frames arrive in display order, but AVI stamps them in the order stored.
    return Clip(frames, *timing.from_times(sorted(known)))


def _open(file: BinaryIO, demuxer: str) -> InputContainer:
    file.seek(0)
    # With no protocol allowed, FFmpeg can read `file` and nothing else.
    options = {"protocol_whitelist": "none"}
    return av.open(file, "r", format=demuxer, container_options=options)


def _video_stream(container: InputContainer) -> av.VideoStream:
    if not container.streams.video:
        raise Refusal("the file holds no video stream", "Export the clip as MP4 or DICOM")
    stream = container.streams.video[0]
    if stream.cctx is None:
        raise Refusal("its video codec is not supported", "Export it as H.264 MP4 or DICOM")
    return stream


def video_size(file: BinaryIO, demuxer: str) -> tuple[int, int, int]:
    """(W, H, T) without decoding. T counts packets, since the header's count is often absent or wrong."""
    with _open(file, demuxer) as container:
        stream = _video_stream(container)
        check_size(1, stream.cctx.height, stream.cctx.width)
        count = 0
        for packet in container.demux(stream):
            if packet.is_corrupt:
                raise Refusal(f"the file is damaged or cut short at frame {count + 1}")
            count += packet.size > 0
        check_size(count, stream.cctx.height, stream.cctx.width)
        return stream.cctx.width, stream.cctx.height, count


def _decode(
    container: InputContainer, stream: av.VideoStream, times: list[float | None]
) -> Iterator[NDArray]:
    """Yield grey frames, appending each one's timestamp to `times`."""
    # Callers decode several files at once, and frame threads would swallow errors.
    stream.cctx.thread_count = 1
    # FFmpeg otherwise hides damage by repeating the previous picture, which looks like tissue at rest.
    stream.cctx.options = {"err_detect": "explode"}
    matrix = None
    for frame in container.decode(stream):
        if frame.is_corrupt:
            raise Refusal(f"the file is damaged or cut short at frame {len(times) + 1}")
        if matrix is None:
            matrix = _display_matrix(frame)
        times.append(frame.time)
        yield _upright(_luma(frame), matrix)


def _luma(frame: av.VideoFrame) -> NDArray:
    name = frame.format.name
    if name not in _LUMA_IN_FIRST_PLANE:
        return grey.luma(frame.to_ndarray(format="rgb24"))
    plane = frame.planes[0]
    padded = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)
    values = padded[: frame.height, : frame.width]
    if name.startswith("yuvj") or frame.color_range == ColorRange.JPEG:
        return values
    return grey.look_up(_STUDIO_TO_FULL, values)


def _display_matrix(frame: av.VideoFrame) -> NDArray:
    """The 2x2 matrix that takes a stored (x, y) row vector to the screen."""
    data = frame.side_data.get("DISPLAYMATRIX")
    return np.eye(2) if data is None else np.frombuffer(data, np.int32).reshape(3, 3)[:2, :2].astype(float)


def _upright(picture: NDArray, matrix: NDArray) -> NDArray:
    if abs(matrix[0, 1]) > abs(matrix[0, 0]):
        picture, matrix = picture.T, matrix[::-1]
    return picture[:: -1 if matrix[1, 1] < 0 else 1, :: -1 if matrix[0, 0] < 0 else 1]
