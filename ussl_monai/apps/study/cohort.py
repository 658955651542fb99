"""A study's data, and who is in which split in each fold."""

import logging
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from scipy.cluster.hierarchy import DisjointSet

from ussl_monai.apps.study.checks import hushed, probe
from ussl_monai.apps.study.configs import Configs
from ussl_monai.data import Assignment, Case, MaskTask, Splits, Task
from ussl_monai.data.cases import HOW_TO_STATE_PATIENTS
from ussl_monai.data.splits import SHARES, stratify
from ussl_monai.data.table import Table, read_table
from ussl_monai.io import InputError
from ussl_monai.io.digest import digest, digest_file


@dataclass(frozen=True)
class Cohort:
    """One data set as the train config reads it. `content` changes with any clip, mask or manifest cell."""

    root: Path
    table: Table
    cases: tuple[Case, ...]
    task: Task | MaskTask
    content: str

    @classmethod
    def read(cls, configs: Configs, settings: Mapping[str, Any], *, task: str = "@task") -> Self:
        steps = ["@inputs", "@cases", task, "@manifest", "$flag('skip_unreadable', @skip_unreadable)"]
        with hushed(logging.INFO):
            inputs, cases, found, manifest, lenient = probe(configs, "train", settings, steps)
        if not lenient and (damaged := [case.image for case in cases if not case.digest]):
            raise InputError(
                f"Cannot read {len(damaged)} of the files in {inputs.root}, such as {damaged[0]}. "
                "Mend or remove them, or add --set skip_unreadable=true."
            )
        table = read_table(Path(manifest or inputs.root / "manifest.csv"), "image")
        files = [(case.digest, case.mask and digest_file(case.mask)) for case in cases]
        content = digest(table.columns, [row.cells for row in table.rows], files)
        return cls(inputs.root, table, tuple(cases), found, content)

    @property
    def people(self) -> dict[str, str]:
        """One name for each person, by image. IDs that share a clip or a DICOM PatientID are one person."""
        joined = DisjointSet(case.image for case in self.cases)
        first: dict[str, str] = {}
        for case in self.cases:
            for mark in [*case.marks, *[f"patient {case.patient}"] * bool(case.patient)]:
                joined.merge(first.setdefault(mark, case.image), case.image)
        names = {case.image: case.patient or case.image for case in self.cases}
        return {image: min(map(names.__getitem__, group)) for group in joined.subsets() for image in group}


def assign(cohort: Cohort, folds: int, site_dir: Path | None) -> list[Splits]:
    """A single split follows the manifest, and then the record in `site_dir`. Folds follow neither."""
    # An unlabelled clip of nobody in particular could be a test patient's, and would be pretrained on.
    doubtful = [case for case in cohort.cases if case.label or folds > 1 or not case.split]
    if unknown := [case.image for case in doubtful if case.digest and not case.patient]:
        raise InputError(f"Cannot tell the patient of clips such as {unknown[0]}. {HOW_TO_STATE_PATIENTS}")
    if folds > 1:
        return _cross_validate(cohort, folds)
    with tempfile.TemporaryDirectory() as scratch:
        if site_dir and (record := Assignment(site_dir).file).exists():
            shutil.copy(record, scratch)
        assignment = Assignment(scratch)
        assignment.for_training(cohort.cases)
        return [assignment.for_pretraining(cohort.cases)]


def _cross_validate(cohort: Cohort, folds: int) -> list[Splits]:
    people = cohort.people
    by_stratum = defaultdict(list)
    readable = [replace(case, patient=people[case.image]) for case in cohort.cases if case.digest]
    for person, stratum in sorted(stratify(readable).items(), key=lambda item: (item[1], digest(item[0]))):
        by_stratum[stratum].append(person)
    order = [person for group in by_stratum.values() for person in group]
    if len(order) < folds:
        raise InputError(f"{len(order)} labelled patients cannot fill {folds} folds. Give fewer --folds.")
    assignments = []
    for fold in range(folds):
        split = dict.fromkeys(order[fold::folds], "test")
        for group in by_stratum.values():
            rest = sorted((person for person in group if person not in split), key=lambda p: digest(fold, p))
            share = max(1, round(SHARES["val"] * len(group)))
            split |= dict.fromkeys(rest[: min(share, len(rest) - 1)], "val")
        cases = (replace(case, split=split.get(people[case.image], "train")) for case in cohort.cases)
        assignments.append(Splits(tuple(cases)))
    return assignments


def require_labels(assignments: Sequence[Splits], task: Task | MaskTask, scored: str) -> None:
    """Training would find this out too, but after pretraining."""
    for number, splits in enumerate(assignments, 1):
        where = f" of fold {number}" * (len(assignments) > 1)
        for split in ("train", "val", scored):
            labels = [str(case.label) for case in splits.of(split, labelled=True)]
            one_class = isinstance(task, Task) and len(set(map(task.target, labels))) < 2
            if not labels or (one_class and not (where and split == "test")):
                raise InputError(
                    f"The {split} split{where} has {'labels of one class only' if labels else 'no labels'}. "
                    "Label more patients, or check the manifest's split column."
                )
