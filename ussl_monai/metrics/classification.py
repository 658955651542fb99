"""Scores of a two-class task."""

from collections import Counter
from collections.abc import Sequence

import torch
from monai.metrics import compute_roc_auc


def score(results: Sequence[tuple[int, float, bool]]) -> dict[str, float | None]:
    """A score that needs a class with no examples is None.

    Args:
        results: Each example's class, its probability, and whether it was called positive, which
            for a clip is not a cut of that probability.
    """
    counts = Counter((target, called) for target, _, called in results)
    positives, negatives = counts[1, True] + counts[1, False], counts[0, True] + counts[0, False]
    targets, probabilities, _ = torch.tensor(results, dtype=torch.float64).unbind(dim=1)
    return {
        "auc": float(compute_roc_auc(probabilities, targets)) if positives and negatives else None,  # type: ignore[arg-type]
        "sensitivity": counts[1, True] / positives if positives else None,
        "specificity": counts[0, False] / negatives if negatives else None,
        "accuracy": (counts[1, True] + counts[0, False]) / len(results),
        "positives": positives,
        "negatives": negatives,
    }
