"""Which numbers may leave a site: none that rests on a handful of patients, and none that is one clip's."""

from dataclasses import replace
from typing import Any

from ussl_monai.data import Task
from ussl_monai.engines.scorecard import Scores
from ussl_monai.networks import ModelCard

# Each rests on one class alone: the negative, then the positive.
_OF_ONE_CLASS = ("specificity", "sensitivity")
# As many as are shown: a second rounding could change the last.
_DIGITS = 3


def disclose_scores(scores: Scores, least: int, *, simulated: bool) -> Scores | None:
    """None if the whole group is too small, or may be. Phantoms have nobody to protect."""
    least = 0 if simulated else least
    if (scores.patients or 0) < least:
        return None
    kept, counts = set(scores.values), (scores.patients, scores.examples, scores.unscored)
    if scores.class_patients and any(0 < count < least for count in scores.class_patients):
        # From the totals or the accuracy, the small class could be worked out.
        kept = {name for name, n in zip(_OF_ONE_CLASS, scores.class_patients, strict=True) if n >= least}
        counts = (None, None, None)
    values = {name: value if name in kept else None for name, value in scores.values.items()}
    if all(value is None for value in values.values()):
        return None
    return Scores(
        *counts,
        {name: value and round(value, _DIGITS) for name, value in values.items()},
        {
            name: [round(end, _DIGITS) for end in ends] if ends and name in kept else None
            for name, ends in scores.intervals.items()
        },
    )


def disclose_card(card: ModelCard, least: int) -> ModelCard:
    """An encoder's `preprocessing` is left out: nothing reads it, and overrides may be in it."""
    validation = card.validation
    kept: dict[str, Any] = {n: validation[n] for n in ("best_epoch", "threshold") if n in validation}
    simulated = bool(card.history) and card.history[-1]["simulated"]
    if "rounded_points" in validation and (simulated or min(validation["class_patients"]) >= least):
        kept |= {n: validation[n] for n in ("positives", "negatives", "class_patients", "rounded_points")}
        kept["operating_points"] = validation["rounded_points"]
    # One site's 1 is absent sliding and another's is present, so the other site must say which it means.
    is_sliding = isinstance(card.task, Task) and card.task.is_sliding
    return replace(
        card,
        task=Task.from_settings(None, None) if is_sliding else card.task,
        preprocessing=card.preprocessing if card.task else None,
        validation=kept,
        history=[_disclose_run(run, 0 if run["simulated"] else least) for run in card.history],
    )


def _disclose_run(run: dict[str, Any], least: int) -> dict[str, Any]:
    """Pretraining may not know its patients, and then counts none."""
    counts = {
        split: {what: n for what, n in own.items() if n and what not in ("skipped", "unreadable")}
        if (own.get("patients") or own.get("clips", 0)) >= least
        else {}
        for split, own in run["counts"].items()
    }
    # Divided by the epochs, it would give a withheld count back.
    return run | {"counts": counts, "samples_seen": run["samples_seen"] if counts["train"] else None}
