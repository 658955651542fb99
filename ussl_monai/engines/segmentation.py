"""Masks, pictures and scores, from an engine that takes one sweep an iteration."""

import numpy as np
from ignite.engine import Events
from monai.engines import SupervisedEvaluator
from numpy.typing import NDArray

from ussl_monai.data import Inputs, MaskTask, PreparedSweep, Splits
from ussl_monai.data.cache import refuse_unreadable
from ussl_monai.engines.evaluation import log_scores
from ussl_monai.engines.run import Run, mirrored
from ussl_monai.io import InputError, read_clip, read_header, write_mask, write_volume
from ussl_monai.io.atomic import write_json
from ussl_monai.metrics.overlap import measure_overlap
from ussl_monai.metrics.segmentation import FrameScore, summarise
from ussl_monai.reports.overlay import draw_overlay
from ussl_monai.reports.tables import describe_task, write_table
from ussl_monai.transforms import Original


class MaskWriter:
    """Writes each input's mask and picture as it goes, and `predictions.csv` at the end."""

    columns = ("image", "status", "mask", "frames", "frames_with_mask", "volume", "picture", "reason", "task")

    def __init__(
        self, run: Run, inputs: Inputs, task: MaskTask, *, phantom: bool, pictures: bool = True
    ) -> None:
        self.run = run
        self.inputs = inputs
        self.task = task
        self.phantom = phantom
        self.pictures = pictures
        self.rows: list[dict[str, object]] = []
        self.sweeps: list[PreparedSweep] = []

    def attach(self, engine: SupervisedEvaluator) -> None:
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._collect)

    def _collect(self, engine: SupervisedEvaluator) -> None:
        sweep: PreparedSweep = engine.state.batch["clip"]
        row: dict[str, object] = {"image": sweep.record.image, "status": sweep.status, "reason": sweep.reason}
        if sweep.original:
            # Taken out of the engine, which would hold it while the next sweep is decoded.
            row |= self._write(sweep, sweep.original, engine.state.output.pop("pred").numpy())
        self.rows.append(row | {"task": describe_task(self.task.name, phantom=self.phantom)})
        self.sweeps.append(PreparedSweep(sweep.record, sweep.status, sweep.reason, frames=sweep.frames))

    def _write(
        self, sweep: PreparedSweep, original: Original, classes: NDArray[np.uint8]
    ) -> dict[str, object]:
        folder, record, clip = self.run.folder, sweep.record, original.clip
        as_png = clip.is_still and max(self.task.values) < 256
        files = {"mask": mirrored("masks", record.image, ".png" if as_png else ".nii.gz")}
        if self.pictures:
            files["picture"] = mirrored("pictures", record.image, ".png")
            draw_overlay(
                folder / files["picture"],
                original.previews,
                classes,
                sweep.truth,
                self.task.names,
                phantom=self.phantom,
            )
        values = np.array([0, *self.task.values], np.min_scalar_type(max(self.task.values)))
        write_mask(folder / files["mask"], classes if self.task.values == [1] else values[classes], clip)
        if not clip.is_still and not read_header(record.path).opens_in_viewers:
            files["volume"] = mirrored("masks", record.image, ".grey.nii.gz")
            write_volume(folder / files["volume"], read_clip(record.path))
        return {**files, "frames": len(classes), "frames_with_mask": int(classes.any(axis=(1, 2)).sum())}

    def finish(self, name: str = "all", splits: Splits | None = None) -> None:
        rows = [[row.get(column) for column in self.columns] for row in self.rows]
        write_table(self.run.folder / "predictions.csv", self.columns, rows)
        self.run.list_data(self.inputs, {name: self.sweeps}, splits)
        self.run.finish(task=self.task.name, phantom=self.phantom)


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
