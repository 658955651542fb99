"""Scoring the lung model by segment and by clip."""

from collections.abc import Sequence
from itertools import islice
from typing import cast

import torch
from ignite.engine import Events
from monai.engines import SupervisedEvaluator

from ussl_monai.data import PreparedClip, Task
from ussl_monai.engines.evaluation import log_scores
from ussl_monai.engines.run import Run
from ussl_monai.io.atomic import write_json
from ussl_monai.metrics import Verdict, score
from ussl_monai.networks import ModelCard
from ussl_monai.reports.tables import write_predictions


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
        task, phantom = cast(Task, self.card.task), self.card.phantom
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
        records = [verdict.clip.record for verdict in verdicts]
        extra = {name: [getattr(record, name) for record in records] for name in ("patient", "site", "label")}
        extra["target"] = [self.task.target(record.label) if record.label else None for record in records]
        write_predictions(self.run.folder, verdicts, task, phantom=phantom, extra=extra)
        log_scores(task.name, {"by_clip": by_clip, "by_segment": by_segment}, phantom=phantom)
        self.run.finish(task=task.name, phantom=phantom)


def to_probabilities(logits: torch.Tensor) -> list[float]:
    """In double precision, so that confident results do not tie at 1."""
    return logits.cpu().double().sigmoid().flatten().tolist()
