"""Reading what a finished run left in its folder."""

import csv
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from ussl_monai.apps.study.cohort import Cohort
from ussl_monai.apps.study.design import BONE_SCORES, Study
from ussl_monai.apps.study.layout import Job
from ussl_monai.data import Case, Task
from ussl_monai.io.spreadsheet import unescape


@dataclass(frozen=True)
class Outcome:
    """One scored clip, or frame (from 1).

    Attributes:
        values: A clip's class, probability and call, or a frame's Dice and Jaccard. Those are NaN for a
            frame that is empty in both masks.
    """

    case: Case
    frame: int
    values: tuple[float, ...]


def read_record(job: Job) -> dict[str, Any]:
    return json.loads((job.folder / "run.json").read_text(encoding="utf-8"))


def label_unit(study: Study) -> str:
    """What `label_fraction` takes a share of."""
    return "patients" if isinstance(study.cohorts[0].task, Task) else "frames"


def count_labels(study: Study, train: Job) -> int:
    return read_record(train)["counts"]["train"][label_unit(study)]


def read_rows(job: Job, name: str, cohort: Cohort) -> Iterator[tuple[Case, dict[str, str]]]:
    cases = {case.image: case for case in cohort.cases}
    with (job.folder / name).open(encoding="utf-8", newline="") as stream:
        for row in csv.DictReader(stream):
            yield cases[unescape(row["image"])], {column: unescape(cell) for column, cell in row.items()}


def read_outcomes(job: Job, cohort: Cohort, task: object) -> list[Outcome]:
    if isinstance(task, Task):
        negative = task.class_names[0]
        return [
            Outcome(case, 0, (int(row["target"]), float(row["probability"]), row["prediction"] != negative))
            for case, row in read_rows(job, "predictions.csv", cohort)
            if row["probability"]
        ]
    classes = defaultdict(list)
    for case, row in read_rows(job, "frames.csv", cohort):
        classes[case, int(row["frame"])].append(row)
    return [
        Outcome(case, frame, tuple(_mean([row[score] for row in rows]) for score in BONE_SCORES))
        for (case, frame), rows in classes.items()
    ]


def _mean(cells: list[str]) -> float:
    known = [float(cell) for cell in cells if cell]
    return fmean(known) if known else float("nan")
