import io

import av
import numpy as np
import pytest

from tests.mmode.drawing import lung, on_screen
from ussl_monai.mmode import is_frozen
from ussl_monai.phantom import SITES, simulate_lung

CODECS = {"libx264": {"crf": "23"}, "mpeg4": {"b": "1M"}, "mpeg2video": {"b": "1M"}}
LIVE = lung(sliding=False, count=48)
FROZEN = np.repeat(LIVE[:1], len(LIVE), axis=0)


def compressed(frames, codec):
    file = io.BytesIO()
    with av.open(file, "w", format="matroska") as container:
        stream = container.add_stream(codec, 25, options={"g": "12", **CODECS[codec]})
        stream.cctx.height, stream.cctx.width = frames.shape[1:]
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        container.mux(stream.encode())
    file.seek(0)
    with av.open(file) as container:
        return np.stack([frame.to_ndarray(format="gray") for frame in container.decode(video=0)])


@pytest.mark.parametrize("count", [1, 2, 7, 48])
def test_a_repeated_picture_is_frozen(count):
    assert is_frozen(FROZEN[:count])


def test_a_blank_screen_is_frozen():
    assert is_frozen(np.zeros_like(LIVE))


def test_a_clock_a_trace_and_a_blinking_mark_are_not_life():
    frames = FROZEN.copy()
    frames[::2, 100:110, 100:110] = 255
    assert is_frozen(on_screen(frames))


@pytest.mark.parametrize("codec", CODECS)
def test_compression_changes_neither_verdict(codec):
    assert is_frozen(compressed(on_screen(FROZEN), codec))
    assert not is_frozen(compressed(on_screen(lung(sliding=False, noise=5, count=48)), codec))


def test_the_greater_part_decides():
    assert is_frozen(np.concatenate([LIVE[:18], FROZEN[:30]]))
    assert not is_frozen(np.concatenate([LIVE[:30], FROZEN[:18]]))


@pytest.mark.parametrize("count", [2, 7, 48])
def test_faint_noise_without_sliding_is_live(count):
    assert not is_frozen(on_screen(lung(sliding=False, noise=0.5, count=count)))


@pytest.mark.parametrize("repeats", [2, 3, 6])
def test_repeating_frames_to_reach_a_frame_rate_is_live(repeats):
    assert not is_frozen(np.repeat(LIVE[:12], repeats, axis=0))


@pytest.mark.parametrize("site", SITES)
def test_the_phantom_without_sliding_is_live(site):
    assert not is_frozen(simulate_lung(0, sliding=False, site=site, seconds=1).clip.frames)
