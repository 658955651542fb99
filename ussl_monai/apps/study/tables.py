"""Scores arranged as the plan's `table` asks."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from statistics import fmean

from ussl_monai.apps.study.answer import score_name
from ussl_monai.apps.study.arms import Arm
from ussl_monai.apps.study.design import Study
from ussl_monai.apps.study.outcomes import read_record
from ussl_monai.apps.study.scores import Scoreboard
from ussl_monai.reports.page import number
from ussl_monai.reports.spread import format_spread

Entry = Callable[[Arm, str], str]


@dataclass(frozen=True)
class Grid:
    """Each row and column is named by one word for each of its axes. `entries` are by row, then column."""

    rows: list[tuple[str, ...]]
    columns: list[tuple[str, ...]]
    entries: list[list[str]]

    def flat(self) -> tuple[list[str], list[list[object]]]:
        header = [*[""] * len(self.rows[0]), *(", ".join(filter(None, words)) for words in self.columns)]
        # As text, a negative number would be escaped like a formula.
        typed = [[Decimal(e) if re.fullmatch(r"-\d+\.\d+", e) else e for e in own] for own in self.entries]
        return header, [[*words, *own] for words, own in zip(self.rows, typed, strict=True)]


def pivot(study: Study, entry: Entry) -> Grid:
    """What sets arms apart and is on neither axis joins the rows, so that no two share a place."""
    names, layout = study.names, study.plan.table
    shown = layout.get("show", study.scores)
    varied = [facet for facet in names.all if len({names.word(arm, facet) for arm in study.arms}) > 1]
    across = layout.get("columns", ["score"])
    down = [axis for axis in layout.get("rows", ["method"]) if axis not in across]
    down += ["score"] * ("score" not in [*down, *across] and len(shown) > 1)

    def words(arm: Arm, score: str, axes: Sequence[str]) -> tuple[str, ...]:
        special = {
            "score": score_name(score).replace("_", " "),
            "name": arm.name or names.word(arm, "method"),
        }
        return tuple(special.get(axis) or names.word(arm, axis) or "" for axis in axes)

    def places() -> int:
        return len({words(arm, "", [*down, *across]) for arm in study.arms})

    for facet in varied:
        before, down = places(), [*down, facet]
        down = down if places() > before else down[:-1]
    pairs = [(arm, score) for score in shown for arm in study.arms]
    entries = {(words(*pair, down), words(*pair, across)): entry(*pair) for pair in pairs}
    rows = list(dict.fromkeys(row for row, _ in entries))
    every = list(dict.fromkeys(column for _, column in entries))

    def covers(general: tuple[str, ...], column: tuple[str, ...]) -> bool:
        return all(word in ("", other) for word, other in zip(general, column, strict=True))

    # A baseline has no augmentation, say, and so stands under each.
    columns = [column for column in every if not any(covers(column, c) and c != column for c in every)]
    table = [
        [
            next((entries[row, c] for c in every if (row, c) in entries and covers(c, column)), "")
            for column in columns
        ]
        for row in rows
    ]
    return Grid(rows, columns, table)


def cosine_similarity(study: Study, arm: Arm) -> float | None:
    jobs = {cell.pretrain for cell in study.cells if cell.arm == arm and cell.pretrain and cell.pretrain.done}
    values = [value for job in jobs if (value := read_record(job).get("cosine_similarity")) is not None]
    return fmean(values) if values else None


def score_entry(board: Scoreboard) -> Entry:
    study = board.study

    def entry(arm: Arm, score: str) -> str:
        if score in study.scores:
            return number(mean.value) if (mean := board.mean(arm, score)) else "n/a"
        if score == "cosine_similarity":
            return "" if arm.pretrain is None else number(cosine_similarity(study, arm))
        resolved = study.arms[arm]
        value = resolved.get("pretrain", resolved["train"]).get(score)
        return study.names.word(arm, score) or ("" if value is None else str(value))

    return entry


def spread_entry(boards: Mapping[str, Scoreboard]) -> Entry:
    def entry(arm: Arm, score: str) -> str:
        first = next(iter(boards.values()))
        if score not in first.study.scores:
            return score_entry(first)(arm, score)
        means = [board.mean(arm, score) for board in boards.values()]
        return format_spread([mean.value if mean else None for mean in means])

    return entry
