import numpy as np
import pytest

from ussl_monai.phantom import simulate_wrist

# Seed 7: the frames' mean and spread, the mask's share of the pixels, and the frames free of bone.
PIN = (50.823, 54.827, 0.03811, 9)


@pytest.fixture(scope="module")
def phantoms():
    return [simulate_wrist(seed, frames=12) for seed in range(16)]


def grey_at(phantom, rows, offsets):
    """Mean grey level at each offset from a (T, W) line, which is NaN where it should be ignored."""
    frame, column = np.nonzero(np.isfinite(rows))
    row = np.rint(rows[frame, column]).astype(int) + np.asarray(offsets)[:, None]
    return phantom.clip.frames[frame, row.clip(0, phantom.region[3]), column].mean(axis=1)


def mimic_beside_bone(phantom):
    return np.where(phantom.bone_free[:, None], phantom.mimic_rows, np.nan)


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def test_the_phantom_is_frozen():
    """Published phantom results hold only while this passes."""
    phantom = simulate_wrist(7)
    frames = phantom.clip.frames
    assert frames.shape == phantom.mask.shape == (36, 160, 208)
    assert frames.dtype == phantom.mask.dtype == np.uint8
    found = (frames.mean(), frames.std(), phantom.mask.mean(), phantom.bone_free.sum())
    assert found == pytest.approx(PIN, rel=0.005)


def test_the_mask_hangs_from_the_bright_cortex(phantoms):
    offsets = np.arange(-2, 9)
    for phantom in phantoms:
        assert offsets[grey_at(phantom, phantom.cortex_rows, offsets).argmax()] in (0, 1, 2)
        on_bone = np.isfinite(phantom.cortex_rows)
        np.testing.assert_array_equal(phantom.mask.any(axis=1), on_bone)
        assert np.abs(phantom.mask.argmax(axis=1) - phantom.cortex_rows)[on_bone].max() < 4
        assert phantom.mask.sum(axis=1)[on_bone].min() >= 8
        assert phantom.mask.max() == 1


def test_bone_casts_a_shadow_and_its_mimic_does_not(phantoms):
    for phantom in phantoms:
        under_bone = grey_at(phantom, phantom.cortex_rows, range(12, 40)).mean()
        under_mimic = grey_at(phantom, mimic_beside_bone(phantom), range(12, 40)).mean()
        over_mimic = grey_at(phantom, mimic_beside_bone(phantom), range(-16, -4)).mean()
        assert under_bone < 0.7 * under_mimic
        assert under_mimic > 0.5 * over_mimic


def test_the_mimic_is_about_as_bright_as_cortex(phantoms):
    ratios = [grey_at(p, mimic_beside_bone(p), [0])[0] / grey_at(p, p.cortex_rows, [1])[0] for p in phantoms]
    assert 0.75 < np.median(ratios) < 1.1


def test_no_brightness_threshold_finds_the_bone(phantoms):
    """Even with the best level for each sweep, and only the frames with bone."""
    scores = []
    for phantom in phantoms:
        shown = phantom.mask.any(axis=(1, 2))
        frames, mask = phantom.clip.frames[shown], phantom.mask[shown] > 0
        scores.append(max(dice(frames > level, mask) for level in range(20, 250, 10)))
    print(f"\nBest brightness threshold: Dice {np.mean(scores):.2f}")
    assert np.mean(scores) < 0.45


def test_knowing_the_cortex_does_not_give_the_whole_mask(phantoms):
    scores = []
    for phantom in phantoms:
        under_mm = (np.arange(160)[:, None] - phantom.cortex_rows[:, None]) * phantom.clip.spacing_mm[0]
        scores.append(dice((under_mm >= -0.35) & (under_mm <= 2.95), phantom.mask > 0))
    print(f"\nBand of average thickness on the true cortex: Dice {np.mean(scores):.2f}")
    assert 0.9 < np.mean(scores) < 0.96


def test_the_probe_leaves_the_bone_at_one_end_or_both(phantoms):
    ends = {(bool(phantom.bone_free[0]), bool(phantom.bone_free[-1])) for phantom in phantoms}
    assert ends == {(True, True), (True, False), (False, True)}
    for phantom in phantoms:
        assert not phantom.mask[phantom.bone_free].any()
        assert phantom.mask.any(axis=(1, 2)).mean() >= 0.5


def test_sweeps_vary(phantoms):
    assert {phantom.fracture for phantom in phantoms} == {None, "buckle", "step"}
    assert len({phantom.view for phantom in phantoms}) >= 4
    assert len({phantom.clip.spacing_mm for phantom in phantoms}) == 3


def test_the_cortex_moves_smoothly():
    phantom = simulate_wrist(1)
    assert np.nanmax(np.abs(np.diff(phantom.cortex_rows, axis=0))) * phantom.clip.spacing_mm[0] < 1


def test_sweeps_of_one_patient_share_the_fracture(phantoms):
    for patient, phantom in enumerate(phantoms[:6]):
        assert simulate_wrist(100, frames=1, anatomy_seed=patient).fracture == phantom.fracture


def test_a_sweep_needs_a_frame():
    with pytest.raises(ValueError, match="frames"):
        simulate_wrist(0, frames=0)
