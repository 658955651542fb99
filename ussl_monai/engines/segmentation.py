"""Masks and pictures, from an engine that takes one sweep an iteration."""

import filecmp
import logging
from collections.abc import Hashable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from ignite.engine import Events
from monai.data.utils import orientation_ras_lps
from monai.engines import SupervisedEvaluator
from monai.transforms import Transform
from numpy.typing import NDArray

from ussl_monai.data import Inputs, MaskTask, PreparedSweep, Record, Splits
from ussl_monai.engines.inferer import restore_classes
from ussl_monai.engines.run import Run, mirrored
from ussl_monai.io import Clip, Header, read_clip, read_header, write_mask, write_volume
from ussl_monai.io.digest import digest_file
from ussl_monai.io.memory import release_freed_memory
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
            header = read_header(sweep.record.path)
            # Taken out of the engine, which would hold it while the next sweep is decoded.
            row |= self._write(sweep, sweep.original, header, engine.state.output.pop("pred").numpy())
            if not header.opens_in_viewers:
                row["volume"] = self._write_grey(sweep.record)
        self.rows.append(row | {"task": describe_task(self.task.name, phantom=self.phantom)})
        self.sweeps.append(PreparedSweep(sweep.record, sweep.status, sweep.reason, frames=sweep.frames))

    def _write(
        self, sweep: PreparedSweep, original: Original, header: Header, classes: NDArray[np.uint8]
    ) -> dict[str, object]:
        folder, record, clip = self.run.folder, sweep.record, original.clip
        as_png = header.is_picture and clip.is_still and max(self.task.values) < 256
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
        self._write_mask(files["mask"], _with_values(classes, self.task.values), clip)
        return {**files, "frames": len(classes), "frames_with_mask": int(classes.any(axis=(1, 2)).sum())}

    def _write_mask(self, name: str, mask: NDArray, clip: Clip) -> None:
        """Users correct predicted masks in place, and a repeated run must not cost them that work."""
        file = self.run.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".", dir=file.parent) as scratch:
            new = Path(scratch) / file.name
            write_mask(new, mask, clip, indexed=len(self.task.names) > 1)
            if file.exists() and not filecmp.cmp(file, new, shallow=False):
                kept = self.run.folder / "previous" / digest_file(file)[:12] / name
                kept.parent.mkdir(parents=True, exist_ok=True)
                file.replace(kept)
                logger.warning("%s differs from the new mask, and is kept as %s", name, kept)
            new.replace(file)

    def _write_grey(self, record: Record) -> str:
        """Decoded again once its mask is freed: keeping the frames would double a long sweep's memory."""
        name = mirrored("masks", record.image, ".grey.nii.gz")
        release_freed_memory()
        write_volume(self.run.folder / name, read_clip(record.path))
        return name

    def finish(self, name: str = "all", splits: Splits | None = None) -> None:
        rows = [[row.get(column) for column in self.columns] for row in self.rows]
        write_table(self.run.folder / "predictions.csv", self.columns, rows)
        self.run.list_data(self.inputs, {name: self.sweeps}, splits)
        self.run.finish(task=self.task.name, phantom=self.phantom)


class RestoreMaskd(Transform):
    """Replace a sweep's logits under `"pred"` by its mask in MONAI's layout: (1, columns, rows, frames).

    Reads `"original"`, and adds the `"image_meta_dict"` by which MONAI Label places the mask.
    """

    def __init__(self, threshold: torch.Tensor, task: MaskTask) -> None:
        self.threshold = threshold.cpu()
        self.task = task

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        clip, logits = data["original"].clip, data["pred"]
        classes = torch.empty(clip.frames.shape, dtype=torch.uint8)
        restore_classes(logits.reshape(-1, *logits.shape[-3:]), data["original"], self.threshold, classes)
        meta = {"spatial_shape": clip.size, "original_affine": orientation_ras_lps(clip.grid.affine)}
        mask = _with_values(classes.numpy(), self.task.values)
        return {**data, "pred": mask.T[None], "image_meta_dict": meta}


def _with_values(classes: NDArray[np.uint8], values: list[int]) -> NDArray:
    """Class indices to the users' label values: in place where they fit, since a sweep can fill gigabytes."""
    if values == list(range(1, len(values) + 1)):
        return classes
    table = np.array([0, *values], np.min_scalar_type(max(values)))
    mask = classes.astype(table.dtype, copy=False)
    for frame in mask:
        frame[:] = table[frame]
    return mask
