import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from ussl_monai.apps.study.answer import headline
from ussl_monai.apps.study.compare import Difference, difference, halving_verdict
from ussl_monai.apps.study.scores import within_folds
from ussl_monai.metrics.bootstrap import PatientBootstrap

BOOTSTRAP = PatientBootstrap([f"p{number:02}" for number in range(60)])
RANDOM = np.random.default_rng(0)
BASE, NOISE = RANDOM.uniform(0.3, 0.8, 60), stats.zscore(RANDOM.normal(size=60)) * 0.02


def gains(*by_seed):
    ours = {seed: BOOTSTRAP.mean(BASE + NOISE + gain) for seed, gain in enumerate(by_seed)}
    return difference(ours, dict.fromkeys(ours, BOOTSTRAP.mean(BASE)))


def test_pairing_finds_a_gain_that_is_small_beside_the_spread_of_patients():
    reference = stats.ttest_rel(BASE + NOISE + 0.01, BASE).confidence_interval()
    assert gains(0.01).interval == pytest.approx(tuple(reference), abs=5e-4)
    assert headline({"arm": gains(0.01)}, "dice").startswith("Pretraining helped: Dice +0.010 (95% interval")
    assert headline({"arm": gains(-0.01)}, "dice").startswith("Pretraining did harm")
    assert headline({"arm": gains(0.002)}, "dice").startswith("No clear difference")
    mixed = {"a": gains(0.01), "b": gains(0), "c": gains(0), "failed": None}
    assert (
        headline(mixed, "auc")
        == "Of 3 comparisons, pretraining helped in 1, and made no clear difference in 2."
    )


def test_a_gain_that_the_seeds_do_not_agree_on_is_not_clear():
    assert gains(0.05, 0.052, 0.048).verdict == "better"
    found = gains(0.12, 0.04, -0.01)
    assert (found.patient_interval[0] > 0, found.verdict) == (True, "no clear difference")
    over_seeds = stats.ttest_1samp([0.12, 0.04, -0.01], 0).confidence_interval()
    assert found.interval == pytest.approx(tuple(over_seeds), abs=1e-3)


def test_auc_over_folds_ignores_each_models_calibration():
    folds, positive = np.arange(60) % 3, RANDOM.random(60) < 0.4
    scores = positive + RANDOM.normal(size=60)
    pooled = within_folds(BOOTSTRAP, folds, positive, scores + 10 * folds)
    for value, weights in ((pooled.value, np.ones(60)), (pooled.draws[7], BOOTSTRAP.counts[7])):
        parts = [(positive[folds == f], scores[folds == f], weights[folds == f]) for f in range(3)]
        aucs = [roc_auc_score(y, s, sample_weight=w) for y, s, w in parts]
        assert value == pytest.approx(
            np.average(aucs, weights=[w[y].sum() * w[~y].sum() for y, _, w in parts])
        )


@pytest.mark.parametrize(
    ("fewer", "gain", "exactly_half", "verdict"),
    [
        ((-0.005, 0.02), (0.01, 0.05), True, "yes"),
        ((-0.005, 0.02), (-0.01, 0.02), True, "as good, but not clearly owing to pretraining"),
        ((-0.2, 0.2), (0.01, 0.05), True, "not shown"),
        ((-0.09, -0.03), (0.01, 0.05), True, "no"),
        ((-0.09, -0.03), (0.01, 0.05), False, "not by this much; half was not tried"),
    ],
)
def test_halving_needs_evidence_and_not_just_a_wide_interval(fewer, gain, exactly_half, verdict):
    found = (Difference(0, 0, interval, interval, (0,)) for interval in (fewer, gain))
    assert halving_verdict(*found, 0.01, exactly_half=exactly_half) == verdict
