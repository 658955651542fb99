"""Scores of a set of segmented frames."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np

from ussl_monai.data import Record
from ussl_monai.metrics.bootstrap import PatientBootstrap
from ussl_monai.metrics.breakdown import by_site, patients_of, with_intervals
from ussl_monai.metrics.overlap import Overlap

_SCORES = ("dice", "jaccard")


@dataclass(frozen=True)
class FrameScore:
    """A labelled frame's overlap in each class. Distances are in millimetres if `calibrated`, else pixels."""

    record: Record
    frame: int
    classes: tuple[Overlap, ...]
    calibrated: bool

    def mean(self, name: str) -> float | None:
        """An `Overlap` attribute, over the classes that have it."""
        return mean_of(getattr(overlap, name) for overlap in self.classes)

    def has(self, mask: str) -> bool:
        """Whether the `true` or the `predicted` mask has anything in it."""
        return any(getattr(overlap, mask) for overlap in self.classes)

    @property
    def rank(self) -> tuple[float, int]:
        """Lower is worse: by Dice, and among equals by the pixels that are wrong."""
        return self.mean("dice") or 0, -sum(o.predicted + o.true - 2 * o.shared for o in self.classes)


def mean_of(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def mean_overlap(scores: Sequence[FrameScore]) -> dict[str, float | None]:
    """Over frames. One that is empty in both masks has no score; a false positive in it scores 0."""
    return {name: mean_of(score.mean(name) for score in scores) for name in _SCORES}


def overlap_by_patient(scores: Sequence[FrameScore]) -> list[dict[str, float | None]]:
    groups = defaultdict(list)
    for patient, score in zip(patients_of(scores), scores, strict=True):
        groups[patient].append(score)
    return [mean_overlap(own) for own in groups.values()]


def summarise(scores: Sequence[FrameScore], names: Sequence[str]) -> dict[str, Any]:
    overall, patients = _score_frames(scores), overlap_by_patient(scores)
    counts = Counter((score.has("true"), score.has("predicted")) for score in scores)
    confusion = [[counts[true, predicted] for predicted in (False, True)] for true in (False, True)]
    return overall | {
        "level": "image",
        "by_image": {name: overall[name] for name in (*_SCORES, "images")},
        "by_patient": {name: mean_of(own[name] for own in patients) for name in _SCORES}
        | {"patients": len(patients)},
        "by_class": {
            name: _score_frames([replace(score, classes=(score.classes[index],)) for score in scores])
            for index, name in enumerate(names)
        },
        "by_site": by_site(scores, _score_frames),
        "surface_distance_mm": _distances([score for score in scores if score.calibrated]),
        "surface_distance_px": _distances([score for score in scores if not score.calibrated]),
        "confusion": confusion,
        "missed_images": counts[True, False],
        "empty_images": {"images": sum(confusion[0]), "false_positives": counts[False, True]},
    }


def _score_frames(scores: Sequence[FrameScore]) -> dict[str, Any]:
    bootstrap = PatientBootstrap(patients_of(scores))
    values = {name: np.array([score.mean(name) for score in scores], float) for name in _SCORES}
    estimates = {name: bootstrap.mean(values[name]) for name in _SCORES}
    images = int(np.isfinite(values["dice"]).sum())
    return with_intervals(estimates) | {"patients": estimates["dice"].patients, "images": images}


def _distances(scores: Sequence[FrameScore]) -> dict[str, float | None] | None:
    measured = [score for score in scores if score.mean("surface_mean") is not None]
    if not measured:
        return None
    return {
        "mean": mean_of(score.mean("surface_mean") for score in measured),
        "hausdorff_95": mean_of(score.mean("surface_95") for score in measured),
        "images": len(measured),
    }
