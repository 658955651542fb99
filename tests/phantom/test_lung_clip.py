import numpy as np
import pytest

from ussl_monai.phantom import SITES, simulate_lung
from ussl_monai.phantom.speckle import speckle_field

# Seed 7: the frames' shape; their mean and spread; the spread over time with and without sliding.
PINS = {
    "linear": ((71, 176, 176), (43.041, 49.22, 6.134, 4.964)),
    "convex": ((61, 184, 200), (29.774, 39.502, 5.102, 3.945)),
    "handheld": ((52, 160, 168), (40.289, 42.865, 4.977, 4.185)),
}


@pytest.mark.parametrize("site", SITES)
def test_the_phantom_is_frozen(site):
    """Published phantom results hold only while this passes."""
    present, absent = (simulate_lung(7, sliding=sliding, site=site).clip.frames for sliding in (True, False))
    shape, statistics = PINS[site]
    assert present.shape == shape
    found = (present.mean(), present.std(), present.std(axis=0).mean(), absent.std(axis=0).mean())
    assert found == pytest.approx(statistics, rel=0.005)


@pytest.mark.parametrize("site", SITES)
def test_the_truth_lies_on_the_line(site):
    for seed in range(4):
        phantom = simulate_lung(seed, sliding=True, site=site, seconds=0.1)
        offsets = np.arange(-10, 11)
        profile = phantom.clip.frames[0][phantom.pleura_rows + offsets[:, None], phantom.pleura_columns]
        assert offsets[profile.mean(axis=1).argmax()] == 0


def test_a_longer_clip_continues_a_shorter_one():
    short, long = (simulate_lung(1, sliding=True, seconds=seconds).clip for seconds in (0.5, 1.0))
    assert long.frames.dtype == np.uint8
    assert len(long.frames) == len(long.times_s) == long.fps
    np.testing.assert_allclose(long.frames[: len(short.frames)], short.frames, atol=1)


def test_clips_of_one_patient_share_the_depth_of_the_pleura():
    def depth_mm(seed, anatomy_seed):
        phantom = simulate_lung(seed, sliding=True, seconds=0.01, anatomy_seed=anatomy_seed)
        return (phantom.pleura_rows.mean() - phantom.region[1]) * phantom.clip.spacing_mm[0]

    depths = np.array([[depth_mm(2 * patient + clip, patient) for clip in range(2)] for patient in range(10)])
    assert np.corrcoef(depths.T)[0, 1] > 0.8


def test_speckle_is_rayleigh_with_the_asked_power():
    field = speckle_field(np.random.default_rng(0), np.full((300, 300), 3.0), (1.0, 2.0))
    envelope = np.linalg.norm(field, axis=2)
    assert np.sqrt((envelope**2).mean()) == pytest.approx(3, rel=0.03)
    assert envelope.mean() / envelope.std() == pytest.approx(1.91, rel=0.03)


@pytest.mark.parametrize(
    ("arguments", "message"), [({"site": "moon"}, "Choose from linear"), ({"seconds": 0}, "seconds")]
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        simulate_lung(0, sliding=True, **arguments)
