import numpy as np

from ussl_monai.mmode import rank_columns


def test_orders_by_total_intensity_inside_the_beam():
    rng = np.random.default_rng(0)
    frames, beam = rng.integers(0, 256, (300, 20, 30), np.uint8), rng.random((20, 30)) < 0.8
    expected = sorted(range(5, 25), key=lambda x: -int(frames[:, beam[:, x], x].astype(int).sum()))
    assert rank_columns(frames, beam, 5, 25).tolist() == expected


def test_an_overlay_does_not_count():
    frames, beam = np.full((3, 10, 4), 10, np.uint8), np.ones((10, 4), bool)
    frames[:, :, 1] = 11
    frames[:, 0, 3], beam[0] = 255, False
    assert rank_columns(frames, beam, 0, 4)[0] == 1


def test_bounds_are_cut_to_the_frame_and_ties_go_left():
    frames, beam = np.ones((2, 3, 4), np.uint8), np.ones((3, 4), bool)
    assert rank_columns(frames, beam, -2, 9).tolist() == [0, 1, 2, 3]
    assert rank_columns(frames, beam, 6, 9).size == 0


def test_a_long_bright_segment_does_not_overflow():
    frames = np.full((258, 1, 2), [200, 255], np.uint8)
    assert rank_columns(frames, np.ones((1, 2), bool), 0, 2).tolist() == [1, 0]
