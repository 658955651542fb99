import runpy
from dataclasses import astuple
from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.mmode.drawing import LEFT, LINE, RECTANGLE, SECTOR, TOP, WIDTH, film, lung, on_screen, speckle
from ussl_monai.mmode import Box, find_beam, locate_pleura
from ussl_monai.mmode.pleura import WINDOW
from ussl_monai.phantom import SITES, simulate_lung

CHECKOUT = Path(__file__).parents[2]


def assert_on_line(box, *, left=0, top=0, scale=1.0):
    assert box is not None
    assert LINE.y0 <= (box.y0 + box.y1) / 2 / scale - top < LINE.y1
    assert box.x0 / scale - left == pytest.approx(LINE.x0, abs=6)
    assert box.x1 / scale - left == pytest.approx(LINE.x1, abs=6)


@pytest.mark.parametrize("shape", [SECTOR, RECTANGLE], ids=["sector", "rectangle"])
@pytest.mark.parametrize("sliding", [True, False])
def test_prefers_the_pleura_to_fascia_ribs_and_a_lines(shape, sliding):
    assert_on_line(locate_pleura(lung(sliding=sliding, shape=shape)))


def test_the_box_is_plain_ints_and_the_beam_is_optional():
    frames = lung()
    box = locate_pleura(frames)
    assert {type(value) for value in astuple(box)} == {int}
    assert locate_pleura(frames, find_beam(frames)) == box


def test_one_frame_is_enough():
    assert_on_line(locate_pleura(lung()[:1]))
    assert_on_line(locate_pleura(lung()[0]))


@pytest.mark.parametrize("background", [0, 60])
def test_overlays_do_not_move_the_box(background):
    assert_on_line(locate_pleura(on_screen(lung(), background=background)), left=LEFT, top=TOP)


def test_a_ruled_line_over_the_lung_is_not_the_pleura():
    frames = lung()
    frames[:, 85, 70:150] = 255
    assert_on_line(locate_pleura(frames))


@pytest.mark.parametrize("scale", [0.5, 4])
def test_any_size(scale):
    frames = np.stack([cv2.resize(frame, None, fx=scale, fy=scale) for frame in lung(count=4)])
    assert_on_line(locate_pleura(frames), scale=scale)


@pytest.mark.parametrize("gain", [0.4, 1.6])
def test_any_gain(gain):
    assert_on_line(locate_pleura(np.clip(lung() * gain, 0, 255).astype(np.uint8)))


def test_a_flip_mirrors_the_box():
    box = locate_pleura(lung()[:, :, ::-1])
    assert_on_line(Box(WIDTH - box.x1, WIDTH - box.x0, box.y0, box.y1))


def test_waits_for_the_probe_to_reach_the_chest():
    waiting = np.repeat(film([40 * speckle(0)]), WINDOW, axis=0)
    assert_on_line(locate_pleura(np.concatenate([waiting, lung()])))


@pytest.mark.parametrize("shape", [SECTOR, RECTANGLE], ids=["sector", "rectangle"])
@pytest.mark.parametrize("seed", range(3))
def test_none_in_speckle_or_noise(shape, seed):
    attenuation = np.exp(-seed * np.linspace(0, 1, len(shape)))[:, None]
    assert locate_pleura(film([70 * speckle(seed) * attenuation] * 4, shape)) is None
    assert locate_pleura(film([np.full(shape.shape, 100)] * (1 + 4 * seed), shape, noise=40)) is None


@pytest.mark.parametrize("grey", [0, 128, 255])
def test_none_on_a_blank_screen(grey):
    blank = np.full_like(lung(), grey)
    assert locate_pleura(blank) is None
    assert locate_pleura(on_screen(blank, background=grey)) is None


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 1, 300), (3, 300, 1), (2, 17, 17), (2, 600, 20)])
def test_none_in_slivers(shape):
    assert locate_pleura(np.random.default_rng(0).integers(0, 256, shape, np.uint8)) is None


@pytest.mark.parametrize("site", SITES)
@pytest.mark.parametrize("sliding", [True, False])
def test_finds_the_line_of_the_phantom(site, sliding):
    phantom = simulate_lung(0, sliding=sliding, site=site, seconds=1)
    box = locate_pleura(phantom.clip.frames)
    (row,) = phantom.pleura_rows[phantom.pleura_columns == (box.x0 + box.x1) // 2]
    assert box.y0 <= row < box.y1


@pytest.mark.parametrize("name", ["covid_blues", "pocus_lung"])
def test_real_clips(name):
    folder = CHECKOUT.parent / "shared" / "data" / name
    if not (folder / "pleura_boxes.csv").is_file():
        pytest.skip(f"{name} is not here")
    outcomes = runpy.run_path(str(CHECKOUT / "scripts" / "score_locator.py"))["score"](folder)
    for view in ("first 3 s", "whole clip"):
        assert np.mean([outcome.hit for outcome in outcomes[view].values()]) >= 0.9
        assert np.mean([outcome.column_hit for outcome in outcomes[view].values()]) >= 0.95
