"""The label lies in the motion alone, and is neither trivial nor hidden. `pytest -s` prints the AUCs."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ussl_monai.phantom import SITES, simulate_lung

CLIPS = 120
LABELS = np.arange(CLIPS) % 2


def bands(pixels, row):
    """Below, above and on the pleural line; the last axis of `pixels` is depth."""
    pixels = pixels.astype(np.float32)
    return pixels[..., row + 4 : row + 40], pixels[..., row - 20 : row - 3], pixels[..., row - 2 : row + 3]


def texture(image, row, lags):
    """For each band: change along the first axis at each lag, spread along it, grain in depth, mean."""
    features = []
    for band in bands(image, row):
        features += [np.abs(band[lag:] - band[:-lag]).mean() for lag in lags]
        features += [np.sqrt(band.var(axis=0).mean()), np.abs(np.diff(band)).mean(), band.mean()]
    return np.log(np.add(features, 0.01))


def widest_stretch(phantom):
    """The columns and median row of the longest unbroken piece of the line."""
    breaks = np.flatnonzero(np.diff(phantom.pleura_columns) > 1) + 1
    points = max(np.split(np.arange(len(phantom.pleura_columns)), breaks), key=len)
    return phantom.pleura_columns[points], int(np.median(phantom.pleura_rows[points]))


@pytest.fixture(scope="module")
def features():
    """The same texture features of a frame (across columns) and of M-modes (across time)."""
    rng = np.random.default_rng(0)
    found = {"frame": [], "brightest": [], "any": []}
    for seed, label in enumerate(LABELS):
        phantom = simulate_lung(seed, sliding=bool(label), site=SITES[seed % len(SITES)], seconds=3)
        frames = phantom.clip.frames
        columns, row = widest_stretch(phantom)
        frame = frames[rng.integers(1, len(frames))]
        found["frame"].append(texture(frame.T[columns], row, (1, 2, 4, 8)))

        lags = [1, *(round(phantom.clip.fps * seconds) for seconds in (0.15, 0.3, 0.6))]
        brightness = frames[:, phantom.region[1] :].sum(axis=(0, 1))[phantom.pleura_columns]
        for name, point in (("brightest", brightness.argmax()), ("any", rng.integers(len(brightness)))):
            mmode = frames[:, :, phantom.pleura_columns[point]]
            found[name].append(texture(mmode, phantom.pleura_rows[point], lags))
    return {name: np.array(rows) for name, rows in found.items()}


def classifier_auc(features, name):
    classifier = make_pipeline(StandardScaler(), LogisticRegression(alpha=0.1, max_iter=1000))
    scores = cross_val_predict(classifier, features[name], LABELS, cv=5, method="decision_function")
    auc = roc_auc_score(LABELS, scores)
    print(f"{name}: AUC {auc:.2f}")
    return auc


def test_a_classifier_of_single_frames_stays_at_chance(features):
    assert 0.35 < classifier_auc(features, "frame") < 0.65


@pytest.mark.parametrize("column", ["brightest", "any"])
def test_the_same_classifier_reads_the_label_from_an_mmode(features, column):
    assert classifier_auc(features, column) > 0.9


def test_change_below_the_line_is_not_enough(features):
    auc = roc_auc_score(LABELS, features["brightest"][:, 0])
    print(f"change between frames: AUC {auc:.2f}")
    assert 0.7 < auc < 0.9


@pytest.mark.parametrize("site", SITES)
def test_the_label_changes_neither_the_first_frame_nor_the_chest_wall(site):
    present, absent = (simulate_lung(3, sliding=sliding, site=site, seconds=1.5) for sliding in (True, False))
    np.testing.assert_array_equal(present.clip.frames[0], absent.clip.frames[0])
    wall = slice(present.pleura_rows.min() - 8)
    np.testing.assert_allclose(present.clip.frames[:, wall], absent.clip.frames[:, wall], atol=1)
    assert absent.clip.frames[:, wall].std(axis=0).max() > 2
    assert not np.array_equal(present.clip.frames[-1], absent.clip.frames[-1])


def test_sliding_does_not_blur_a_frame():
    """Pairs that share a seed show a blur far too slight for the classifier to find."""

    def sharpness(frames, columns, row):
        below = bands(frames.transpose(0, 2, 1)[:, columns], row)[0]
        return np.array([np.abs(np.diff(below, axis=axis)).mean() for axis in (1, 2)])

    def averaged(frames):
        return frames[1:] / 2 + frames[:-1] / 2

    ratios, control = [], []
    for seed in range(30):  # one pair's ratio varies by about 0.03 with its speckle
        pair = [
            simulate_lung(seed, sliding=s, site=SITES[seed % len(SITES)], seconds=1.5) for s in (True, False)
        ]
        present, absent = (phantom.clip.frames for phantom in pair)
        line = widest_stretch(pair[0])
        ratios.append(sharpness(present[1:], *line) / sharpness(absent[1:], *line))
        control.append(sharpness(averaged(present), *line) / sharpness(averaged(absent), *line))
    np.testing.assert_allclose(np.mean(ratios, axis=0), 1, atol=0.02)
    assert np.mean(control, axis=0)[0] < 0.98, "frame averaging is a leak that this test must be able to see"
