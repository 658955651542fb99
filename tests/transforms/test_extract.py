from dataclasses import replace

import numpy as np
import pytest

from ussl_monai.io import Clip, InputError
from ussl_monai.mmode import find_beam
from ussl_monai.phantom import simulate_lung
from ussl_monai.transforms import ExtractMModesd, UnusableClipError


@pytest.fixture(scope="module")
def phantom():
    return simulate_lung(3, sliding=True, seconds=7)


def extract(clip, **sample):
    return ExtractMModesd(size=(64, 48))({"image": clip, **sample})


def test_whole_segments_give_the_brighter_half_of_the_line_in_order(phantom):
    result = extract(phantom.clip)
    first, second = result["segments"]
    assert (first.start_s, first.end_s, second.end_s) == (0, 3, 6)
    assert second.first == first.count
    assert result["image"].shape == (first.count + second.count, 64, 48)

    source, frames = result["sources"][0], phantom.clip.frames[: round(3 * phantom.clip.fps)]
    totals = (frames * find_beam(frames)).sum(axis=(0, 1)).astype(int)
    line = np.arange(source.box.x0, source.box.x1)
    assert list(source.columns) == list(
        line[np.argsort(-totals[line], kind="stable")][: (len(line) + 1) // 2]
    )
    assert first.column == source.columns[0]
    assert first.column in phantom.pleura_columns
    brightest_row = result["image"][0].mean(axis=1).argmax()
    assert result["line"][0] * 64 == pytest.approx(brightest_row, abs=2)


def test_screen_text_above_the_scan_changes_nothing(phantom):
    frames = np.pad(phantom.clip.frames, ((0, 0), (30, 0), (0, 0)))
    marked = frames.copy()
    marked[:, 4:12, 40:140:3] = 255
    plain, with_text = (extract(replace(phantom.clip, frames=f))["image"] for f in (frames, marked))
    assert np.array_equal(plain, with_text)


def test_given_bounds_win_even_where_no_line_is_found(phantom):
    transform = ExtractMModesd(locator=lambda frames, beam: None)
    result = transform({"image": phantom.clip, "pleura_x": (60, 70), "points": 10})
    assert sorted(result["sources"][0].columns) == list(range(60, 70))
    with pytest.raises(UnusableClipError, match="no pleural line"):
        transform({"image": phantom.clip})
    with pytest.raises(InputError, match="pleura_x0"):
        transform({"image": phantom.clip, "pleura_x": (60, 700)})


@pytest.mark.parametrize("points", [0, 5])
def test_a_prediction_cuts_the_brightest_and_a_few_along_the_line(phantom, points):
    sample = {"image": phantom.clip, "pleura_x": (60, 101)}
    whole, few = ExtractMModesd(keep=1)(sample), ExtractMModesd()(sample | {"points": points})
    ranked, columns = (result["sources"][0].columns.tolist() for result in (whole, few))
    wanted = {ranked[0], *[60, 70, 80, 90, 100][:points]}
    assert columns == [column for column in ranked if column in wanted]
    assert np.array_equal(few["image"][: len(columns)], whole["image"][[*map(ranked.index, columns)]])


def test_unusable_clips_name_their_reason(phantom):
    frames, times = phantom.clip.frames, phantom.clip.times_s
    clips = {
        "under 3 s": Clip(frames[:40], 25, times[:40]),
        "no frame rate": Clip(frames),
        "still image": Clip(frames[:1]),
        "frozen": Clip(frames[[0] * len(frames)], 25, times),
        "frames a second": Clip(frames[:8], 2, np.arange(8) / 2),
    }
    for reason, clip in clips.items():
        with pytest.raises(UnusableClipError, match=reason):
            extract(clip)


def test_a_freeze_costs_only_its_own_segment(phantom):
    frames = phantom.clip.frames.copy()
    frames[phantom.clip.times_s < 3] = frames[0]
    frozen, live = extract(replace(phantom.clip, frames=frames))["segments"]
    assert (frozen.problem, frozen.count) == ("a frozen picture", 0)
    assert (live.problem, live.first) == (None, 0)
