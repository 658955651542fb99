"""A study's CSV files."""

import json
from collections.abc import Iterator, Mapping, Sequence

from ussl_monai.apps.study.answer import Halving, compare_arms, labels_used
from ussl_monai.apps.study.arms import Arm
from ussl_monai.apps.study.compare import Difference
from ussl_monai.apps.study.design import Study
from ussl_monai.apps.study.layout import Cell, Job
from ussl_monai.apps.study.outcomes import count_labels, label_unit
from ussl_monai.apps.study.scores import Scoreboard
from ussl_monai.apps.study.tables import Grid
from ussl_monai.io.spreadsheet import write_table

_DIFFERENCE = [
    "pretrained",
    "baseline",
    "difference",
    "low",
    "high",
    "patients_low",
    "patients_high",
    "seeds",
]


def write_sheets(
    study: Study,
    about: str,
    boards: Mapping[str, Scoreboard],
    halved: Sequence[Halving],
    grids: Mapping[str, Grid | None],
    failures: Mapping[Job, str],
) -> list[str]:
    """`about` names the task in each row. Returns the files' names; an earlier plan's others are removed."""
    facets, labels, score = study.names.all, f"labelled_{label_unit(study)}", study.scores[0]

    def named(arm: Arm) -> list[object]:
        return [study.names.facets[arm].get(facet) for facet in facets]

    differences = [
        [data, *named(arm), labels_used(study, arm), score, *_numbers(found), found and found.verdict]
        for data, board in boards.items()
        for arm, found in compare_arms(board).items()
    ]
    scores = [
        [
            data,
            *named(arm),
            labels_used(study, arm),
            name,
            mean.value,
            *(mean.interval or ()),
            len(board.patients),
        ]
        for data, board in boards.items()
        for arm in study.arms
        for name in study.scores
        if (mean := board.mean(arm, name))
    ]
    halves = [
        [
            *named(h.arm),
            *(labels_used(study, a) for a in (h.arm, h.baseline)),
            *_numbers(h.difference),
            h.verdict,
        ]
        for h in halved
    ]
    cells = [[*named(cell.arm), *_cell(study, cell, failures)] for cell in study.cells]
    sheets = {
        "differences": (["data", *facets, labels, "score", *_DIFFERENCE, "verdict"], differences),
        "scores": (["data", *facets, labels, "score", "value", "low", "high", "patients"], scores),
        "halving": ([*facets, labels, f"baseline_{labels}", *_DIFFERENCE, "verdict"], halves),
        "cells": ([*facets, "seed", "fold", "status", labels, *study.scores, *_FOLDERS], cells),
        **{name: grid.flat() if grid else ([], []) for name, grid in grids.items()},
    }
    for name, (header, rows) in sheets.items():
        file = study.output / f"{name}.csv"
        if rows:
            write_table(file, [*header, "task"], ([*row, about] for row in rows))
        else:
            file.unlink(missing_ok=True)
    return [f"{name}.csv" for name, (_, rows) in sheets.items() if rows]


_FOLDERS = ("pretrain", "train", "evaluate")


def _numbers(found: Difference | None) -> list[object]:
    if found is None:
        return [None] * len(_DIFFERENCE)
    return [
        found.score,
        found.other,
        found.value,
        *found.interval,
        *found.patient_interval,
        len(found.by_seed),
    ]


def cell_status(cell: Cell, failures: Mapping[Job, str]) -> str:
    return next((f"failed: {failures[job]}" for job in cell.jobs if job in failures), "done")


def cell_metrics(cell: Cell) -> dict[str, float | None]:
    job = cell.evaluations[0]
    return json.loads((job.folder / "metrics.json").read_text(encoding="utf-8")) if job.done else {}


def _cell(study: Study, cell: Cell, failures: Mapping[Job, str]) -> Iterator[object]:
    yield from (cell.seed, cell.fold, cell_status(cell, failures))
    yield count_labels(study, cell.train) if cell.train.done else None
    yield from map(cell_metrics(cell).get, study.scores)
    for job in (cell.pretrain, cell.train, cell.evaluations[0]):
        yield job and job.folder.relative_to(study.output).as_posix()
