"""Scores of a set of segmented frames."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from ussl_monai.data import Record
from ussl_monai.metrics.overlap import Overlap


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


def mean_of(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def mean_overlap(scores: Sequence[FrameScore]) -> dict[str, float | None]:
    """Over frames. One that is empty in both masks has no score; a false positive in it scores 0."""
    return {name: mean_of(score.mean(name) for score in scores) for name in ("dice", "jaccard")}


def summarise(scores: Sequence[FrameScore], names: Sequence[str]) -> dict[str, Any]:
    """A file whose patient is unknown counts as a patient of its own."""
    by_patient = defaultdict(list)
    for score in scores:
        by_patient[score.record.patient or score.record.path].append(score)
    patients = [mean_overlap(own) for own in by_patient.values()]
    empty = [score for score in scores if not any(overlap.true for overlap in score.classes)]
    false_positives = sum(any(overlap.predicted for overlap in score.classes) for score in empty)
    by_image = mean_overlap(scores)
    return {
        **by_image,
        "level": "image",
        "by_image": by_image | {"images": len(scores) - len(empty) + false_positives},
        "by_patient": {name: mean_of(own[name] for own in patients) for name in by_image}
        | {"patients": len(patients)},
        "by_class": {
            name: {kind: mean_of(getattr(s.classes[index], kind) for s in scores) for kind in by_image}
            for index, name in enumerate(names)
        },
        "surface_distance_mm": _distances([score for score in scores if score.calibrated]),
        "surface_distance_px": _distances([score for score in scores if not score.calibrated]),
        "missed_images": sum(
            any(o.true for o in s.classes) and not any(o.predicted for o in s.classes) for s in scores
        ),
        "empty_images": {"images": len(empty), "false_positives": false_positives},
    }


def _distances(scores: Sequence[FrameScore]) -> dict[str, float | None] | None:
    measured = [score for score in scores if score.mean("surface_mean") is not None]
    if not measured:
        return None
    return {
        "mean": mean_of(score.mean("surface_mean") for score in measured),
        "hausdorff_95": mean_of(score.mean("surface_95") for score in measured),
        "images": len(measured),
    }
