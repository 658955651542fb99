"""Masks and pictures, from an engine that takes one sweep an iteration."""

import logging
from contextlib import suppress

import numpy as np
from ignite.engine import Events
from monai.engines import SupervisedEvaluator
from numpy.typing import NDArray

from ussl_monai.data import Inputs, MaskTask, PreparedSweep, Splits
from ussl_monai.engines.run import Run, mirrored
from ussl_monai.io import Clip, InputError, read_clip, read_header, read_mask, write_mask, write_volume
from ussl_monai.io.digest import digest_file
from ussl_monai.reports.overlay import draw_overlay
from ussl_monai.reports.tables import describe_task, write_table
from ussl_monai.transforms import Original

logger = logging.getLogger(__name__)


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
        mask = _with_values(classes, self.task.values)
        self._keep_if_different(files["mask"], mask, clip)
        write_mask(folder / files["mask"], mask, clip, indexed=len(self.task.names) > 1)
        if not clip.is_still and not read_header(record.path).opens_in_viewers:
            files["volume"] = mirrored("masks", record.image, ".grey.nii.gz")
            write_volume(folder / files["volume"], read_clip(record.path))
        return {**files, "frames": len(classes), "frames_with_mask": int(classes.any(axis=(1, 2)).sum())}

    def _keep_if_different(self, name: str, mask: NDArray, clip: Clip) -> None:
        """Users correct predicted masks in place, and a repeated run must not cost them that work."""
        file = self.run.folder / name
        if not file.exists():
            return
        with suppress(InputError):
            if np.array_equal(read_mask(file, clip), mask):
                return
        kept = self.run.folder / "previous" / digest_file(file)[:12] / name
        kept.parent.mkdir(parents=True, exist_ok=True)
        file.replace(kept)
        logger.warning("%s differs from the new mask, and is kept as %s", name, kept)

    def finish(self, name: str = "all", splits: Splits | None = None) -> None:
        rows = [[row.get(column) for column in self.columns] for row in self.rows]
        write_table(self.run.folder / "predictions.csv", self.columns, rows)
        self.run.list_data(self.inputs, {name: self.sweeps}, splits)
        self.run.finish(task=self.task.name, phantom=self.phantom)


def _with_values(classes: NDArray[np.uint8], values: list[int]) -> NDArray:
    """Class indices to the users' label values: in place where they fit, since a sweep can fill gigabytes."""
    if values == list(range(1, len(values) + 1)):
        return classes
    table = np.array([0, *values], np.min_scalar_type(max(values)))
    mask = classes.astype(table.dtype, copy=False)
    for frame in mask:
        frame[:] = table[frame]
    return mask
