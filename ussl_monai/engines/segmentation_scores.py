"""Scoring the segmentation model."""

from ignite.engine import Events
from monai.engines import SupervisedEvaluator

from ussl_monai.data import MaskTask, PreparedSweep
from ussl_monai.data.cache import refuse_unreadable
from ussl_monai.engines.evaluation import log_scores
from ussl_monai.engines.run import Run
from ussl_monai.io import InputError
from ussl_monai.io.atomic import write_json
from ussl_monai.metrics.overlap import measure_overlap
from ussl_monai.metrics.segmentation import FrameScore, summarise
from ussl_monai.reports.tables import write_table


class OverlapWriter:
    """Scores each labelled frame at its mask's own size. Attach it before the `MaskWriter`."""

    def __init__(self, run: Run, task: MaskTask, *, phantom: bool, skip_unreadable: bool = False) -> None:
        self.run = run
        self.task = task
        self.phantom = phantom
        self.skip_unreadable = skip_unreadable
        self.scores: list[FrameScore] = []

    def attach(self, engine: SupervisedEvaluator) -> None:
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._score)
        engine.add_event_handler(Events.COMPLETED, self._write)

    def _score(self, engine: SupervisedEvaluator) -> None:
        sweep: PreparedSweep = engine.state.batch["clip"]
        if not self.skip_unreadable:
            refuse_unreadable([sweep])
        spacing = sweep.original.clip.spacing_mm if sweep.original else None
        for frame, truth in sweep.truth.items():
            predicted = engine.state.output["pred"][frame].numpy()
            indices = range(1, len(self.task.names) + 1)
            overlaps = tuple(
                measure_overlap(predicted == index, truth == index, spacing) for index in indices
            )
            self.scores.append(FrameScore(sweep.record, frame, overlaps, spacing is not None))

    def _write(self, engine: SupervisedEvaluator) -> None:
        split = self.run.settings["split"]
        if not self.scores:
            raise InputError(f"The {split} split has no labelled frame. Check its masks and empty_frames.")
        metrics = summarise(self.scores, self.task.names)
        threshold = float(engine.network.get_buffer("threshold")) if self.task.channels == 1 else None
        about = {"task": self.task.name, "phantom": self.phantom, "split": split, "threshold": threshold}
        write_json(self.run.folder / "metrics.json", metrics | about)
        header = [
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
        ]
        rows = [
            [
                s.record.image,
                s.record.patient,
                s.record.site,
                s.frame + 1,
                name,
                o.dice,
                o.jaccard,
                o.surface_mean,
                o.surface_95,
                "mm" if s.calibrated else "px",
            ]
            for s in self.scores
            for name, o in zip(self.task.names, s.classes, strict=True)
        ]
        write_table(self.run.folder / "frames.csv", header, rows)
        levels = ("by_image", "by_patient", "surface_distance_mm", "surface_distance_px", "empty_images")
        log_scores(
            self.task.name,
            {level: metrics[level] for level in levels if metrics[level]},
            phantom=self.phantom,
        )
