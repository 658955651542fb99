"""Scoring a trained model on held-out clips."""

import logging
from collections.abc import Sequence
from itertools import islice

import torch
from ignite.engine import Events
from monai.engines import SupervisedEvaluator
from torch import nn

from ussl_monai.data import Exposure, MModeCache, PreparedClip, Splits, Task
from ussl_monai.data.describe import describe
from ussl_monai.engines.device import place
from ussl_monai.engines.run import Run
from ussl_monai.io import InputError
from ussl_monai.io.atomic import write_json
from ussl_monai.metrics import Verdict, score
from ussl_monai.networks import ModelCard, StoredModel
from ussl_monai.reports.tables import write_predictions

logger = logging.getLogger(__name__)


def load_trained(network: nn.Module, model: StoredModel, preprocessing: object, device: str) -> nn.Module:
    model.load_into(network)
    if describe(preprocessing) != model.card.preprocessing:
        logger.warning(
            "This run's preprocessing is not what the model was trained with, which %s lists.",
            model.file.with_suffix(".json"),
        )
    return place(network, device).eval()


def held_out_clips(splits: Splits, split: str, exposure: Exposure, cache: MModeCache) -> list[PreparedClip]:
    """The clips of `split`. Those with no label are skipped, and so, of `all`, are those already met."""
    if split != "all":
        exposure.refuse_leaks(splits, [split])
        if strangers := sum(case.split is None and case.label is not None for case in splits.cases):
            logger.warning(
                "%d labelled clips are in no split, and are left out. --split all scores them.", strangers
            )
    cases = splits.of(split)
    reasons = {case: "no label" for case in cases if case.label is None}
    reasons |= dict.fromkeys(exposure.seen(splits, split), "the model was trained or chosen on this patient")
    if len(reasons) == len(cases):
        advice = "Give --split test" if split == "all" else "For an outside data set, give --split all"
        raise InputError(f"Split '{split}' has no labelled clip that is new to the model. {advice}.")
    prepared = iter(cache.prepare([case for case in cases if case not in reasons]))
    return [
        PreparedClip(case, "skipped", reasons[case]) if case in reasons else next(prepared) for case in cases
    ]


class ScoreWriter:
    """Writes `metrics.json` and the predictions, from an engine that runs over `clips`' segments in order."""

    def __init__(self, run: Run, clips: Sequence[PreparedClip], task: Task, card: ModelCard) -> None:
        self.run = run
        self.clips = clips
        self.task = task
        self.card = card
        self.probabilities: list[float] = []

    def attach(self, engine: SupervisedEvaluator) -> None:
        engine.add_event_handler(Events.STARTED, self.probabilities.clear)
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._collect)
        engine.add_event_handler(Events.COMPLETED, self._write)

    def _collect(self, engine: SupervisedEvaluator) -> None:
        self.probabilities += to_probabilities(engine.state.output["pred"])

    def _write(self, engine: SupervisedEvaluator) -> None:
        threshold, remaining = float(engine.network.get_buffer("threshold")), iter(self.probabilities)
        verdicts = [
            Verdict(clip, tuple(islice(remaining, len(clip.usable))), threshold) for clip in self.clips
        ]
        scored = [(self.task.target(str(v.clip.record.label)), v) for v in verdicts if v.probabilities]
        by_clip = score([(target, v.probability or 0, v.positive) for target, v in scored])
        by_segment = score(
            [
                (target, *result)
                for target, v in scored
                for result in zip(v.probabilities, v.calls, strict=True)
            ]
        )
        task, phantom = self.card.task or self.task, self.card.phantom
        metrics = {
            **{name: by_clip[name] for name in ("auc", "sensitivity", "specificity", "accuracy")},
            "level": "clip",
            "task": task.name,
            "phantom": phantom,
            "split": self.run.settings["split"],
            "threshold": threshold,
            "by_clip": by_clip,
            "by_segment": by_segment,
            "clips_not_scored": len(verdicts) - len(scored),
        }
        write_json(self.run.folder / "metrics.json", metrics)
        labels = [verdict.clip.record.label for verdict in verdicts]
        write_predictions(self.run.folder, verdicts, task, phantom=phantom, extra={"label": labels})
        logger.info("Task: %s%s", task.name, " (phantom result: the model was trained on phantoms)" * phantom)
        for level, scores in (("clip", by_clip), ("segment", by_segment)):
            shown = (
                f"{name} {'n/a' if value is None else round(value, 3)}" for name, value in scores.items()
            )
            logger.info("By %s: %s", level, ", ".join(shown))
        self.run.finish(task=task.name, phantom=phantom)


def to_probabilities(logits: torch.Tensor) -> list[float]:
    """In double precision, so that confident results do not tie at 1."""
    return logits.cpu().double().sigmoid().flatten().tolist()
