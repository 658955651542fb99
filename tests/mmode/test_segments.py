import numpy as np
import pytest

from ussl_monai.mmode.resample import cut_mmodes
from ussl_monai.mmode.segments import split_segments


@pytest.mark.parametrize(
    ("frames", "interval", "expected"),
    [
        (90, 0.0333, [(0, 90)]),
        (89, 1 / 30, []),
        (200, 1 / 30, [(0, 90), (90, 180)]),
        (150, 0.04, [(0, 75), (75, 150)]),
        (1, 1, []),
    ],
)
def test_segments_do_not_overlap_and_the_remainder_goes(frames, interval, expected):
    assert split_segments(np.arange(frames) * interval, 3) == [slice(*span) for span in expected]


def test_segments_follow_the_frames_own_times():
    times = np.r_[np.arange(30) / 10, 3 + np.arange(120) / 40]
    assert split_segments(times, 3) == [slice(0, 30), slice(30, 150)]


def test_rows_are_depth_and_columns_are_time():
    strips = np.random.default_rng(0).integers(0, 256, (20, 30, 4), dtype=np.uint8)
    assert np.array_equal(cut_mmodes(strips, np.arange(20) / 10, (30, 20)), strips.transpose(2, 1, 0))


def test_uneven_frames_land_at_their_own_time():
    times = np.linspace(0, 1, 40) ** 2
    strips = np.rint(255 * times).astype(np.uint8).reshape(-1, 1, 1)
    np.testing.assert_allclose(cut_mmodes(strips, times, (1, 40))[0, 0], np.linspace(0, 255, 40), atol=1)


def test_shrinking_averages_and_does_not_alias():
    flicker = np.indices((180, 300, 1)).sum(axis=0) % 2 * 200
    assert np.abs(cut_mmodes(flicker.astype(np.uint8), np.arange(180) / 60, (33, 33)) - 100.0).max() < 5
