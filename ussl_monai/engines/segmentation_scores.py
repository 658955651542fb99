"""Scoring the segmentation model."""

from bisect import bisect
from dataclasses import replace
from typing import Any, cast

import torch
from ignite.engine import Events
from monai.engines import SupervisedEvaluator

from ussl_monai.data import MaskTask, PreparedSweep
from ussl_monai.data.cache import refuse_unreadable
from ussl_monai.engines.evaluation import log_scores
from ussl_monai.engines.run import Run
from ussl_monai.io import InputError
from ussl_monai.io.atomic import write_json
from ussl_monai.io.spreadsheet import write_table
from ussl_monai.metrics.overlap import measure_overlap
from ussl_monai.metrics.segmentation import FrameScore, summarise
from ussl_monai.reports.scope import Scope
from ussl_monai.reports.segmentation_report import ShownFrame, draw_frame, write_segmentation_report

WORST_FRAMES = 6
_COLUMNS = (
    "image",
    "patient",
    "site",
    "frame",
    "class",
    "dice",
    "jaccard",
    "surface_distance",
    "hausdorff_95",
    "unit",
)


class OverlapWriter:
    """Scores each labelled frame at its mask's own size. Attach it before the `MaskWriter`."""

    def __init__(
        self, run: Run, scope: Scope, *, pictures: bool = True, skip_unreadable: bool = False
    ) -> None:
        self.run = run
        self.scope = scope
        self.task = cast(MaskTask, scope.model.card.task)
        self.pictures = pictures
        self.skip_unreadable = skip_unreadable
        self.sweeps: list[PreparedSweep] = []
        self.scores: list[FrameScore] = []
        self.worst: list[ShownFrame] = []

    def attach(self, engine: SupervisedEvaluator) -> None:
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._score)
        engine.add_event_handler(Events.COMPLETED, self._write)

    def _score(self, engine: SupervisedEvaluator) -> None:
        sweep: PreparedSweep = engine.state.batch["clip"]
        if not self.skip_unreadable:
            refuse_unreadable([sweep])
        # Without its pixels, so that memory does not grow with the data set.
        self.sweeps.append(replace(sweep, stack=None, original=None, truth={}))
        spacing = sweep.original.clip.spacing_mm if sweep.original else None
        scores = []
        for frame, truth in sweep.truth.items():
            predicted = engine.state.output["pred"][frame].numpy()
            indices = range(1, len(self.task.names) + 1)
            overlaps = tuple(
                measure_overlap(predicted == index, truth == index, spacing) for index in indices
            )
            scores.append(FrameScore(sweep.record, frame, overlaps, spacing is not None))
        self.scores += scores
        if scored := [score for score in scores if score.mean("dice") is not None]:
            self._keep_if_worst(min(scored, key=lambda score: score.rank), engine)

    def _keep_if_worst(self, score: FrameScore, engine: SupervisedEvaluator) -> None:
        place = bisect(self.worst, score.rank, key=lambda shown: shown.score.rank)
        if place == WORST_FRAMES:
            return
        sweep, frame, picture = engine.state.batch["clip"], score.frame, None
        if self.pictures:
            # The network's own input, since the whole frame would have to be decoded again.
            seen = sweep.original.restore(engine.state.batch["image"][frame, None].float())[0, 0]
            predicted = engine.state.output["pred"][frame].numpy()
            picture = draw_frame(seen.to(torch.uint8).numpy(), predicted, sweep.truth[frame])
        self.worst.insert(place, ShownFrame(score, picture))
        del self.worst[WORST_FRAMES:]

    def _write(self, engine: SupervisedEvaluator) -> None:
        folder, split, phantom = self.run.folder, self.scope.split, self.scope.model.card.phantom
        if not self.scores:
            raise InputError(f"The {split} split has no labelled frame. Check its masks and empty_frames.")
        threshold = float(engine.network.get_buffer("threshold")) if self.task.channels == 1 else None
        about = {"task": self.task.name, "phantom": phantom, "split": split, "threshold": threshold}
        metrics: dict[str, Any] = summarise(self.scores, self.task.names) | about
        write_json(folder / "metrics.json", metrics)
        rows = [
            (
                s.record.image,
                s.record.patient,
                s.record.site,
                s.frame + 1,
                name,
                *measures,
                "mm" if s.calibrated else "px",
            )
            for s in self.scores
            for name, o in zip(self.task.names, s.classes, strict=True)
            for measures in [(o.dice, o.jaccard, o.surface_mean, o.surface_95)]
        ]
        write_table(folder / "frames.csv", _COLUMNS, rows)
        facts = self.scope.facts(self.sweeps)
        write_segmentation_report(folder / "report.html", facts, metrics, self.scores, self.worst)
        levels = ("by_image", "by_patient", "surface_distance_mm", "surface_distance_px", "empty_images")
        log_scores(
            self.task.name, {level: metrics[level] for level in levels if metrics[level]}, phantom=phantom
        )
