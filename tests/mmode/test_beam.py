import cv2
import numpy as np
import pytest

from tests.mmode.drawing import LINE, RECTANGLE, SECTOR, lung, on_screen, place
from ussl_monai.mmode import find_beam


def assert_matches(beam, truth):
    assert beam.dtype == bool
    assert beam[truth].mean() > 0.97
    assert not beam[cv2.dilate(truth.astype(np.uint8), np.ones((7, 7))) == 0].any()


@pytest.mark.parametrize("shape", [SECTOR, RECTANGLE], ids=["sector", "rectangle"])
@pytest.mark.parametrize("background", [0, 16, 60])
@pytest.mark.parametrize("noise", [2, 0], ids=["live", "constant"])
def test_finds_a_still_scan_among_overlays(shape, background, noise):
    screen = on_screen(lung(sliding=False, shape=shape, noise=noise), shape, background)
    assert_matches(find_beam(screen), place(shape, shape))


def test_finds_a_scan_that_fills_the_frame():
    assert find_beam(lung(shape=RECTANGLE)).mean() > 0.99


def test_one_frame_is_enough():
    assert_matches(find_beam(on_screen(lung())[0]), place(SECTOR))


def test_ignores_a_black_opening_frame():
    screen = on_screen(lung(), background=60)
    screen[0] = 0
    assert_matches(find_beam(screen), place(SECTOR))


def test_sees_through_black_bars_around_a_grey_screen():
    screen = np.pad(on_screen(lung(), background=16), ((0, 0), (0, 0), (40, 40)))
    assert_matches(find_beam(screen), np.pad(place(SECTOR), ((0, 0), (40, 40))))


def test_a_far_field_that_fades_to_black_is_inside():
    fade = np.exp(-np.maximum(np.arange(200) - 70, 0) / 18)[:, None]
    frames = (lung(shape=RECTANGLE) * fade).astype(np.uint8)
    assert not frames[:, 170:].any()
    assert find_beam(frames)[-1].mean() > 0.9


def test_text_over_the_tissue_is_left_out():
    frames, text = lung(), np.zeros(SECTOR.shape, np.uint8)
    cv2.putText(text, "RIGHT", (80, 150), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 255)
    frames[:, text > 127] = 255
    beam = find_beam(frames)
    assert beam[text > 127].mean() < 0.05
    assert beam[SECTOR].mean() > 0.93


def test_a_saturated_pleural_line_is_no_mark():
    frames = lung(sliding=False)
    frames[:, 58:62, LINE.x0 : LINE.x1] = 255
    assert find_beam(frames)[58:62, LINE.x0 : LINE.x1].all()


@pytest.mark.parametrize("background", [0, 60])
def test_overlays_alone_are_no_beam(background):
    assert not find_beam(on_screen(np.full_like(lung(), background), background=background)).any()


@pytest.mark.parametrize(
    "frames", [np.zeros((2, 8, 8)), np.zeros((2, 8, 8, 3), np.uint8), np.zeros((0, 8, 8), np.uint8)]
)
def test_refuses_other_arrays(frames):
    with pytest.raises(ValueError, match="grey uint8 frames"):
        find_beam(frames)


@pytest.mark.parametrize("quality", [30, 80])
def test_jpeg_ringing_does_not_join_overlays_to_the_beam(quality):
    files = [
        cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, quality])[1] for frame in on_screen(lung())
    ]
    beam = find_beam(np.stack([cv2.imdecode(file, cv2.IMREAD_GRAYSCALE) for file in files]))
    truth = place(SECTOR)
    assert (beam & truth).sum() / (beam | truth).sum() > 0.85
