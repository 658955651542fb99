import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import accuracy_score, recall_score, roc_auc_score

from ussl_monai.metrics.bootstrap import PatientBootstrap, average


def cohort(random, patients, shift, clips=3):
    """Most of a score's variance is its patient's, so resampling clips would be far too confident."""
    owners = np.repeat(np.arange(patients), random.integers(1, 2 * clips, patients))
    targets = owners % 3 == 0
    noise = np.sqrt(0.8) * random.normal(size=patients)[owners] + np.sqrt(0.2) * random.normal(
        size=len(owners)
    )
    return [f"p{owner}" for owner in owners], targets, shift * targets + noise


def test_each_draw_is_scikit_learns_score_of_the_drawn_patients():
    patients, targets, scores = cohort(np.random.default_rng(0), 20, 1)
    scores, calls = scores.round(1), scores > 0.5
    bootstrap = PatientBootstrap(patients, draws=10)
    estimates = bootstrap.classification(targets, scores, calls)
    for draw, counts in enumerate([*bootstrap.counts, np.ones(20)]):
        rows = np.repeat(np.arange(len(patients)), counts[bootstrap.owners].astype(int))
        expected = {
            "auc": roc_auc_score(targets[rows], scores[rows]),
            "sensitivity": recall_score(targets[rows], calls[rows]),
            "specificity": recall_score(~targets[rows], ~calls[rows]),
            "accuracy": accuracy_score(targets[rows], calls[rows]),
        }
        assert {name: [*e.draws, e.value][draw] for name, e in estimates.items()} == pytest.approx(expected)


def test_with_many_patients_it_is_scipys_bootstrap_however_often_each_is_repeated():
    values = np.random.default_rng(0).beta(5, 2, 300)
    expected = stats.bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval
    patients = [str(index) for index in range(300)]
    interval = PatientBootstrap(patients * 4).mean([*values] * 4).interval
    assert interval == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize(("patients", "shift"), [(9, 1.5), (24, 1), (24, 2.8), (90, 2)])
def test_intervals_cover_the_truth(patients, shift):
    random, right = np.random.default_rng(1), stats.norm.cdf(shift / 2)
    auc = stats.norm.cdf(shift / np.sqrt(2))
    truth = {"auc": auc, "sensitivity": right, "specificity": right, "mean": 0.5, "difference": 0}
    covered = []
    for seed in range(200):
        names, targets, scores = cohort(random, patients, shift)
        bootstrap = PatientBootstrap(names, draws=400, seed=seed)
        estimates = bootstrap.classification(targets, scores, scores > shift / 2)
        estimates["mean"] = bootstrap.mean(stats.norm.cdf(scores - shift * targets))
        first, second = (bootstrap.auc(targets, scores + random.normal(size=len(names))) for _ in range(2))
        estimates["difference"] = first - second
        covered.append([estimates[k].interval[0] <= v <= estimates[k].interval[1] for k, v in truth.items()])
    assert np.mean(covered, axis=0).min() >= 0.91, np.mean(covered, axis=0)


@pytest.mark.parametrize("patients", [1, 3, 10])
def test_a_perfect_score_gets_the_exact_binomial_interval_of_its_patients(patients):
    ones = np.ones(patients * 5)
    estimates = PatientBootstrap([str(n) for n in range(patients)] * 5).classification(ones, ones, ones)
    assert estimates["sensitivity"].interval == pytest.approx(
        stats.binomtest(patients, patients).proportion_ci()
    )
    assert [(estimates[name].value, estimates[name].interval) for name in ("auc", "specificity")] == [
        (None, None)
    ] * 2


def test_pairing_finds_a_small_steady_gain_but_not_in_four_patients():
    values = np.random.default_rng(0).uniform(0.3, 0.8, 30)
    gains = np.linspace(0.01, 0.03, 30)
    names = [f"p{n}" for n in range(30)]
    before = PatientBootstrap(names).mean(values)
    after = PatientBootstrap(names[::-1]).mean((values + gains)[::-1])
    low, high = (after - before).interval
    assert 0.015 < low < 0.02 < high < 0.025
    assert (average([after, before]) - before).interval == pytest.approx((low / 2, high / 2))
    few = PatientBootstrap(names[:4])
    assert (few.mean(values[:4] + gains[:4]) - few.mean(values[:4])).interval[0] < 0


def test_missing_values_are_left_out_with_their_patients():
    estimate = PatientBootstrap(["a", "a", "b", "c"]).mean([0.2, None, 0.6, None])
    assert (estimate.value, estimate.patients) == (pytest.approx(0.4), 2)
