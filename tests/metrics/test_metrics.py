import numpy as np
import pytest
import torch
from sklearn import metrics

from ussl_monai.metrics import Verdict, effective_rank, score, spread


def test_scores_equal_scikit_learns_with_ties():
    random = np.random.default_rng(0)
    truth = random.random(200) < 0.3
    probability = np.round(0.3 * truth + 0.7 * random.random(200), 1)
    called = probability >= 0.5
    scores = score(list(zip(truth.astype(int).tolist(), probability.tolist(), called.tolist(), strict=True)))
    assert scores == pytest.approx(
        {
            "auc": metrics.roc_auc_score(truth, probability),
            "sensitivity": metrics.recall_score(truth, called),
            "specificity": metrics.recall_score(~truth, ~called),
            "accuracy": metrics.accuracy_score(truth, called),
            "positives": truth.sum(),
            "negatives": (~truth).sum(),
        }
    )


def test_one_class_has_no_auc():
    scores = score([(0, 0.1, False), (0, 0.9, True)])
    assert (scores["auc"], scores["sensitivity"], scores["specificity"]) == (None, None, 0.5)


@pytest.mark.parametrize(
    ("segments", "probability", "prediction", "positive"),
    [
        ((0.1, 0.3), 0.2, "present", False),
        ((0.7, 0.9), 0.8, "absent", True),
        ((0.0, 0.0, 0.6), 0.2, "mixed", True),
        ((), None, None, False),
    ],
)
def test_a_clips_result(segments, probability, prediction, positive):
    verdict = Verdict(None, segments, 0.5)
    assert verdict.probability == pytest.approx(probability)
    assert (verdict.prediction(("present", "absent")), verdict.positive) == (prediction, positive)


def test_collapse_signals_tell_the_kinds_of_collapse_apart():
    torch.manual_seed(0)
    healthy = torch.randn(512, 32)
    assert spread(healthy) == pytest.approx(1, abs=0.02)
    assert effective_rank(healthy) > 30
    assert spread(healthy[:1].expand(512, -1)) < 1e-5
    assert effective_rank(healthy[:, :2] @ healthy[:2]) == pytest.approx(2, abs=0.1)
