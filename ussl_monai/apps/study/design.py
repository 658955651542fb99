"""From a plan to everything that will run, refusing what cannot."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ussl_monai.apps.study.arms import Arm, expand
from ussl_monai.apps.study.checks import Resolved, check_arms
from ussl_monai.apps.study.cohort import Cohort, assign, require_labels
from ussl_monai.apps.study.configs import Configs
from ussl_monai.apps.study.layout import Cell, Copy, Job, plan_cells, plan_copies
from ussl_monai.apps.study.naming import Names
from ussl_monai.apps.study.plan import Plan
from ussl_monai.apps.study.shipped import suggest
from ussl_monai.data import Exposure, Splits, Task
from ussl_monai.io import InputError

LUNG_SCORES, BONE_SCORES = ("auc", "specificity", "sensitivity", "accuracy"), ("dice", "jaccard")


@dataclass(frozen=True)
class Study:
    """`cohorts` has the study's own data, and then each outside set, as each cell's `evaluations` does."""

    plan: Plan
    output: Path
    arms: dict[Arm, Resolved]
    names: Names
    cohorts: tuple[Cohort, ...]
    copies: tuple[Copy, ...]
    cells: tuple[Cell, ...]

    @property
    def scores(self) -> tuple[str, ...]:
        """The first is the one that the answer goes by."""
        return LUNG_SCORES if isinstance(self.cohorts[0].task, Task) else BONE_SCORES

    @property
    def jobs(self) -> dict[Job, str]:
        """In running order, each with a description."""
        jobs: dict[Job, str] = {}
        for cell in self.cells:
            arm = cell.arm
            for job in cell.jobs:
                start = f"{self.names.pretraining(arm)}; {self.names.word(arm, 'init')}"
                what = start if job.stage == "pretrain" else self.names.full(arm)
                where = f" on {job.settings['dataset_dir'].name}" * (job in cell.evaluations[1:])
                jobs.setdefault(job, f"{job.stage}{where}: {what}; {self.repeat(cell)}")
        return jobs

    def repeat(self, cell: Cell) -> str:
        return f"seed {cell.seed}" + f", fold {cell.fold}" * (self.plan.folds > 1)


def design(plan: Plan, output: Path, notes_dir: Path, *, download: bool) -> Study:
    """Writes nothing but what the clips' headers say, under `notes_dir`."""
    configs = Configs.read(plan.bundle)
    data = {"dataset_dir": plan.dataset_dir} | ({"manifest": plan.manifest} if plan.manifest else {})
    arms = check_arms(expand(plan, configs), configs, data, download=download)
    names, first = Names(arms, configs), next(iter(arms))
    reading = {"cache_dir": notes_dir, **first.train, "init": first.init}
    cohort = Cohort.read(configs, reading | data)
    sources = [_source(path) for path in plan.outside]
    # An outside set may have one class only, so it is not asked to complete the task.
    outside = [(source, Cohort.read(configs, reading | source, task="$None")) for source in sources]

    assignments = assign(cohort, plan.folds, plan.bundle / "site" if plan.own_bundle else None)
    require_labels(assignments, cohort.task, plan.split)
    for init in {Path(arm.init) for arm in arms if arm.init.endswith(".pt")}:
        exposure = Exposure.read(cohort.root, plan.bundle / "site", init)
        for splits in assignments:
            exposure.refuse_leaks(splits)
    if "use_unlabelled" in names.all and not any(map(_has_unlabelled, assignments)):
        raise InputError(
            f"The plan compares pretraining with and without unlabelled data, and {cohort.root} has none. "
            "List some in the manifest, with a blank label."
        )

    copies = plan_copies(plan, output, cohort, assignments)
    cells = plan_cells(plan, list(arms), copies, outside, output / "cache")
    study = Study(plan, output, arms, names, (cohort, *(c for _, c in outside)), (*copies,), (*cells,))
    _check_table(study, configs)
    return study


def _source(path: Path) -> dict[str, Any]:
    if not path.exists():
        raise InputError(f"{path}: there is no such folder or manifest. Check the outside data sets.")
    manifest = path if path.is_file() else path / "manifest.csv"
    return {"dataset_dir": manifest.parent, "manifest": manifest}


def _has_unlabelled(splits: Splits) -> bool:
    return any(not case.label for case in splits.of("train"))


def _check_table(study: Study, configs: Configs) -> None:
    axes = ["score", "name", *study.names.all, *configs.settings("pretrain"), *configs.settings("train")]
    for part, given in study.plan.table.items():
        known = [*study.scores, "cosine_similarity", *axes[1:]] if part == "show" else axes
        if wrong := [name for name in given if name not in known]:
            raise InputError(f"The table's {part} has '{wrong[0]}'. {suggest(wrong[0], known)}")
