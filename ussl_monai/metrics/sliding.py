"""Scores of a set of classified clips."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from scipy.special import betaincinv

from ussl_monai.data import Record
from ussl_monai.metrics.bootstrap import PatientBootstrap
from ussl_monai.metrics.breakdown import by_site, patients_of, with_intervals
from ussl_monai.metrics.classification import score
from ussl_monai.metrics.verdict import Verdict

RISK = 0.05
# In logits. A threshold is a validation clip's own probability, which another batch size rounds otherwise.
ROUNDING = 1e-4


@dataclass(frozen=True)
class ClipScore:
    """A labelled clip with a usable segment. `target` is 1 for the positive class."""

    verdict: Verdict
    target: int

    @property
    def record(self) -> Record:
        return self.verdict.clip.record

    @property
    def result(self) -> tuple[int, float, bool]:
        return self.target, self.verdict.probability or 0, self.verdict.positive


def summarise_clips(scores: Sequence[ClipScore]) -> dict[str, Any]:
    segments = [
        (clip.target, *result)
        for clip in scores
        for result in zip(clip.verdict.probabilities, clip.verdict.calls, strict=True)
    ]
    return _score_clips(scores) | {
        "level": "clip",
        "by_clip": score([clip.result for clip in scores]),
        "by_segment": score(segments),
        "by_site": by_site(scores, _score_clips),
    }


def find_operating_point(validation: Mapping[str, Any], sensitivity: float) -> dict[str, float] | None:
    """The highest threshold that reached `sensitivity` in a card's `validation`, and the `cut` to apply."""
    for point in validation.get("operating_points", ()):
        if point["sensitivity"] >= sensitivity:
            threshold = point["threshold"]
            return point | {"cut": threshold - ROUNDING * threshold * (1 - threshold)}
    return None


def score_operating_point(
    scores: Sequence[ClipScore], validation: Mapping[str, Any], sensitivity: float
) -> dict[str, Any] | None:
    if not (point := find_operating_point(validation, sensitivity)):
        return None
    positives = validation["positives"]
    threshold, found = point["threshold"], round(point["sensitivity"] * positives)
    moved = [replace(clip, verdict=replace(clip.verdict, threshold=point["cut"])) for clip in scores]
    return {
        "wanted_sensitivity": sensitivity,
        "threshold": threshold,
        "validation": {
            "positives": positives,
            "negatives": validation["negatives"],
            "sensitivity": point["sensitivity"],
            "specificity": point["specificity"],
            # Clopper and Pearson's one-sided bound, and the fewest clips with which it can reach the aim.
            "least_sensitivity": float(betaincinv(found, positives - found + 1, RISK)),
            "positives_needed": math.ceil(math.log(RISK, sensitivity)) if sensitivity < 1 else None,
        },
        **_score_clips(moved),
        "by_site": by_site(moved, _score_clips),
    }


def worst_clips(scores: Sequence[ClipScore], target: int, count: int) -> list[ClipScore]:
    """Of one class, by the segment that decides a clip's call, so that wrong calls come first."""
    own = (clip for clip in scores if clip.target == target)
    return sorted(own, key=lambda clip: max(clip.verdict.probabilities), reverse=not target)[:count]


def _score_clips(scores: Sequence[ClipScore]) -> dict[str, Any]:
    patients = patients_of(scores)
    estimates = PatientBootstrap(patients).classification(*zip(*(s.result for s in scores), strict=True))
    counts = Counter((clip.target, clip.verdict.positive) for clip in scores)
    return with_intervals(estimates) | {
        "patients": len(set(patients)),
        "clips": len(scores),
        "confusion": [[counts[target, called] for called in (False, True)] for target in (0, 1)],
    }
