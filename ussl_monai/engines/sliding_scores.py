"""Scoring the lung model by segment and by clip."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, cast

import torch
from ignite.engine import Events
from monai.engines import SupervisedEvaluator

from ussl_monai.data import PreparedClip, Task
from ussl_monai.engines.evaluation import log_scores
from ussl_monai.engines.run import Run
from ussl_monai.io.atomic import write_json
from ussl_monai.metrics import Verdict
from ussl_monai.metrics.sliding import ClipScore, score_operating_point, summarise_clips
from ussl_monai.reports.saliency import Saliency
from ussl_monai.reports.scope import Scope
from ussl_monai.reports.sliding_report import write_sliding_report
from ussl_monai.reports.tables import write_predictions


class ScoreWriter:
    """Writes metrics, predictions and the report, from an engine that runs over `clips`' segments in order.

    Args:
        task: How this data's labels are read, which may differ from how the model's were written.
        sensitivity: What the operating point had to reach in validation.
        saliency: For the report's pictures, if it is to have any.
    """

    def __init__(
        self,
        run: Run,
        scope: Scope,
        clips: Sequence[PreparedClip],
        task: Task,
        *,
        sensitivity: float = 0.95,
        saliency: Saliency | None = None,
    ) -> None:
        self.run = run
        self.scope = scope
        self.clips = clips
        self.task = task
        self.sensitivity = sensitivity
        self.saliency = saliency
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
        scores = [
            ClipScore(v, self.task.target(str(v.clip.record.label))) for v in verdicts if v.probabilities
        ]
        folder, card = self.run.folder, self.scope.model.card
        task, phantom = cast(Task, card.task), card.phantom
        metrics: dict[str, Any] = summarise_clips(scores) | {
            "task": task.name,
            "phantom": phantom,
            "split": self.scope.split,
            "threshold": threshold,
            "operating_point": score_operating_point(scores, card.validation, self.sensitivity),
            "clips_not_scored": len(verdicts) - len(scores),
        }
        write_json(folder / "metrics.json", metrics)
        records = [clip.record for clip in self.clips]
        extra = {name: [getattr(record, name) for record in records] for name in ("patient", "site", "label")}
        extra["target"] = [self.task.target(record.label) if record.label else None for record in records]
        write_predictions(folder, verdicts, task, phantom=phantom, extra=extra)
        write_sliding_report(
            folder / "report.html", self.scope.facts(self.clips), metrics, scores, self.saliency
        )
        log_scores(task.name, {level: metrics[level] for level in ("by_clip", "by_segment")}, phantom=phantom)
        self.run.finish(task=task.name, phantom=phantom)


def to_probabilities(logits: torch.Tensor) -> list[float]:
    """In double precision, so that confident results do not tie at 1."""
    return logits.cpu().double().sigmoid().flatten().tolist()
