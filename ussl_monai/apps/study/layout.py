"""The runs of a study and their folders, each named after everything that bears on its result."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ussl_monai import __version__
from ussl_monai.apps.study.arms import Arm
from ussl_monai.apps.study.cohort import Cohort
from ussl_monai.apps.study.plan import Plan
from ussl_monai.data import Splits
from ussl_monai.engines.folder import WITHOUT_EFFECT
from ussl_monai.io.digest import digest, digest_file
from ussl_monai.io.spreadsheet import write_table

# Where a run installs its weights, apart from other runs. It is removed, or each model would be kept twice.
INSTALLED = "installed"
_COPIED = ("configs", "scripts")


@dataclass(frozen=True)
class Job:
    """One run of one config. It needs the weights of the job that it comes `after`."""

    stage: str
    folder: Path
    settings: dict[str, Any] = field(compare=False)
    after: Job | None = field(default=None, compare=False)

    @property
    def config(self) -> Path:
        return self.folder.parents[1] / "configs" / f"{self.stage}.json"

    @property
    def log(self) -> Path:
        return self.folder.parents[1] / "logs" / f"{self.folder.name}.txt"

    @property
    def done(self) -> bool:
        return (self.folder / "run.json").exists() and (self.after is None or self.after.done)


@dataclass(frozen=True)
class Cell:
    """One arm in one repeat. `evaluations` has the plan's split, and then each outside data set."""

    arm: Arm
    seed: int
    fold: int
    pretrain: Job | None
    train: Job
    evaluations: tuple[Job, ...]

    @property
    def jobs(self) -> list[Job]:
        return [job for job in (self.pretrain, self.train, *self.evaluations) if job]


@dataclass(frozen=True)
class Copy:
    """A copy of the bundle for one assignment of patients, which the manifest in it states."""

    folder: Path
    cohort: Cohort
    splits: Splits

    def make(self, bundle: Path) -> None:
        if (manifest := self.folder / "site" / "manifest.csv").exists():
            return
        for part in _COPIED:
            if (bundle / part).is_dir():
                shutil.copytree(bundle / part, self.folder / part, dirs_exist_ok=True)
        columns, splits = self.cohort.table.columns, {case.row: case.split for case in self.splits.cases}
        kept = [index for index, name in enumerate(columns) if name != "split"]
        rows = [
            [splits[row.number], *(row.cells[index] if index < len(row.cells) else "" for index in kept)]
            for row in self.cohort.table.rows
        ]
        write_table(manifest, ["split", *(columns[index] for index in kept)], rows)


def plan_copies(plan: Plan, output: Path, cohort: Cohort, assignments: Sequence[Splits]) -> list[Copy]:
    files = sorted(f for part in _COPIED for f in (plan.bundle / part).rglob("*") if f.is_file())
    code = {f.relative_to(plan.bundle).as_posix(): digest_file(f) for f in files if f.suffix != ".pyc"}
    copies = []
    for fold, splits in enumerate(assignments, 1):
        key = digest(__version__, code, cohort.content, [case.split for case in splits.cases])[:10]
        copies.append(Copy(output / f"{f'fold{fold}' if plan.folds > 1 else 'bundle'}-{key}", cohort, splits))
    return copies


def plan_cells(
    plan: Plan,
    arms: Sequence[Arm],
    copies: Sequence[Copy],
    outside: Sequence[tuple[Mapping[str, Any], Cohort]],
    cache_dir: Path,
) -> list[Cell]:
    """A repeat's arms come together, so that a study which is cut short has whole comparisons."""
    contents: dict[str, str] = {}

    def content(name: str, value: object) -> object:
        if name in ("init", "label_descriptions") and Path(str(value)).is_absolute():
            return contents.get(str(value)) or contents.setdefault(str(value), digest_file(Path(str(value))))
        return value

    def job(copy: Copy, stage: str, own: Mapping[str, Any], after: Job | None, *more: object) -> Job:
        bearing = {name: content(name, value) for name, value in own.items() if name not in WITHOUT_EFFECT}
        key = digest(bearing, after and after.folder.name, *more)[:10]
        folder = copy.folder / "runs" / f"{stage}-{key}"
        settings = {"dataset_dir": copy.cohort.root, "manifest": copy.folder / "site" / "manifest.csv"}
        settings |= {"cache_dir": cache_dir, **own, "output_dir": folder}
        if stage != "evaluate":
            settings["models_dir"] = folder / INSTALLED
        if after:
            start = ("init", "pretrained.pt") if stage == "train" else ("weights", "model.pt")
            settings[start[0]] = after.folder / start[1]
        return Job(stage, folder, settings, after)

    def cell(copy: Copy, arm: Arm, seed: int, fold: int) -> Cell:
        start = {"init": arm.init, "seed": plan.seeds[0] if plan.share_pretraining else seed}
        pretrain = None if arm.pretrain is None else job(copy, "pretrain", arm.pretrain | start, None)
        train = job(copy, "train", arm.train | {"init": arm.init, "seed": seed}, pretrain)
        evaluations = [job(copy, "evaluate", arm.evaluate | {"split": plan.split}, train)] + [
            job(copy, "evaluate", {**arm.evaluate, **data, "split": "all"}, train, cohort.content)
            for data, cohort in outside
        ]
        return Cell(arm, seed, fold, pretrain, train, tuple(evaluations))

    return [
        cell(c, arm, seed, fold) for seed in plan.seeds for fold, c in enumerate(copies, 1) for arm in arms
    ]
