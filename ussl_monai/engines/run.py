"""A run's folder and its record."""

import logging
import platform
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path, PurePath
from typing import Any, cast

from filelock import FileLock
from torch.utils.tensorboard import SummaryWriter

from ussl_monai import __version__
from ussl_monai.data import Inputs, Prepared, Splits
from ussl_monai.data.processes import from_first, is_first
from ussl_monai.engines import workflow
from ussl_monai.engines.folder import RECORD, claim, identify_run, refuse_other_run
from ussl_monai.engines.preflight import check_settings
from ussl_monai.io import InputError
from ussl_monai.io.atomic import write_json
from ussl_monai.io.digest import digest
from ussl_monai.io.wording import counted
from ussl_monai.reports.tables import write_table

_LIBRARIES = ("monai", "torch", "pytorch-ignite", "timm", "numpy", "pydicom", "av")

logger = logging.getLogger(__name__)


def name_training(bundle_root: str | Path, stage: str, splits: Splits, weights_digest: str) -> str:
    """The same folder for a run that has the same `Identity`, which it then continues."""
    return str(Path(bundle_root) / "runs" / identify_run(stage, splits, weights_digest).name)


def name_run(bundle_root: str | Path, stage: str, inputs: Inputs, weights_digest: str) -> str:
    """The same folder for the same config, data and weights, and another for anything else."""
    name = digest(workflow.raw_config(), inputs.fingerprint, weights_digest)[:8]
    return str(Path(bundle_root) / "runs" / f"{stage}-{name}")


class Run:
    """Checks the running config's settings, and writes `run.json`, `split.csv` and `skipped.csv`."""

    def __init__(self, stage: str) -> None:
        self.stage = stage
        self.started = time.monotonic()
        if not is_first():
            from_first(None)
        self.settings = check_settings(stage)
        self.folder = Path(str(self.settings["output_dir"])).expanduser()
        self.counts: dict[str, dict[str, int]] = {}
        self.clips: list[Prepared] = []
        self.splits = Splits(())
        self.federated = workflow.is_federated()
        self.lock: FileLock | None = None
        if stage not in ("pretrain", "train"):
            refuse_other_run(self.folder)

    @property
    def finished(self) -> bool:
        """A federated run has a record after each round, and cannot tell which is the last."""
        return (self.folder / RECORD).exists() and not self.federated

    def claim(self, splits: Splits, weights_digest: str) -> None:
        """Take the folder for a training run, which starts or continues there."""
        if is_first():
            self.lock = claim(self.folder, identify_run(self.stage, splits, weights_digest))

    def release(self) -> None:
        if self.lock:
            self.lock.release(force=True)

    def list_data(
        self, inputs: Inputs, clips: Mapping[str, Sequence[Prepared]], splits: Splits | None = None
    ) -> None:
        """`clips` has those that the run uses, under the name of their split.

        Other processes wait until here, and so find the splits and the cache made.
        """
        if not is_first():
            return
        if splits:
            self.splits = splits
            rows = [(case.image, case.patient, case.split) for case in splits.cases]
            write_table(self.folder / "split.csv", ["image", "patient", "split"], rows)
        self.clips = [clip for group in clips.values() for clip in group]
        skipped = [(clip.record.image, problem) for clip in self.clips for problem in clip.problems]
        write_table(self.folder / "skipped.csv", ["image", "reason"], [*skipped, *inputs.ignored])
        for name, group in clips.items():
            status = Counter(clip.status for clip in group)
            counts = {
                "clips": status["ok"],
                "patients": len({clip.record.patient for clip in group if clip.usable} - {None}),
                group[0].unit if group else "samples": sum(len(clip.usable) for clip in group),
                "skipped": status["skipped"],
                "unreadable": status["unreadable"],
            }
            self.counts[name] = counts
            logger.info("%s: %s", name, ", ".join(counted(n, what) for what, n in counts.items() if n))
        if skipped:
            logger.info("Reasons for skipping are in %s", self.folder / "skipped.csv")
        from_first(None)

    def open_tensorboard(self) -> SummaryWriter:
        if not is_first() or self.finished:
            return cast(SummaryWriter, _NoWriter())
        return SummaryWriter(str(self.folder / "tensorboard" / self.stage))

    def finish(self, **facts: Any) -> None:
        versions = {"ussl_monai": __version__, "python": platform.python_version()}
        record = {
            "stage": self.stage,
            "settings": self.settings,
            "versions": versions | {name: version(name) for name in _LIBRARIES},
            "counts": self.counts,
            "samples_seen": 0,
            **facts,
            "seconds": round(time.monotonic() - self.started, 3),
        }
        write_json(self.folder / RECORD, record, durable=True)
        self.release()
        logger.info("Results are in %s", self.folder)

    def raise_failures(self) -> None:
        """After the run: an unreadable file, or nothing usable, is a failure. Skipped clips are not."""
        clips = self.clips
        failed = [clip for clip in clips if clip.status == "unreadable"]
        if failed or not any(clip.usable for clip in clips):
            heading = (
                f"{len(failed)} of {len(clips)} files cannot be read" if failed else "No clip could be used"
            )
            lines = [f"  {clip.record.image}: {clip.reason}" for clip in (failed or clips)[:10]]
            raise InputError("\n".join([f"{heading}; see {self.folder / 'predictions.csv'}.", *lines]))


class _NoWriter:
    file_writer = None

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *arguments, **keywords: None


def mirrored(folder: str, image: str, suffix: str) -> str:
    """An output's name. It mirrors the input's folders, and stays in the run's whatever path that has."""
    path = PurePath(image)
    parts = ["_" if part in ("..", path.anchor) else part for part in path.parts]
    return "/".join([folder, *parts]) + suffix
