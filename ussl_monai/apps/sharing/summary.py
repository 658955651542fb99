"""What a site sends back, and several sites' summaries as the lung paper's Table 5."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from ussl_monai.apps.sharing.configs import printable
from ussl_monai.apps.sharing.description import format_counts, format_score
from ussl_monai.apps.sharing.disclosure import disclose_scores
from ussl_monai.apps.sharing.outgoing import require_new
from ussl_monai.data.cases import HOW_TO_STATE_PATIENTS
from ussl_monai.engines.scorecard import SCORECARD, Scorecard, Scores
from ussl_monai.io import InputError
from ussl_monai.io.atomic import write_json
from ussl_monai.io.errors import NewerFormatError, Refusal, reading
from ussl_monai.io.spreadsheet import write_table
from ussl_monai.reports.spread import format_spread
from ussl_monai.reports.tables import describe_task

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Summary:
    """As in a `Scorecard`. `name` is what the sender chose to be called; `cohorts` have no names."""

    name: str | None
    task: str
    model: str
    phantom: bool
    simulated: bool
    cohorts: list[Scores]
    format_version: int = FORMAT_VERSION

    @classmethod
    def read(cls, file: Path) -> Self:
        with reading(file):
            stored = json.loads(file.read_text(encoding="utf-8"))
            if "cohorts" not in stored:
                raise Refusal("it is not a summary", "Make one with ussl summary")
            if stored["format_version"] != FORMAT_VERSION:
                raise NewerFormatError(file)
            summary = cls(**stored | {"cohorts": [Scores(**own) for own in stored["cohorts"]]})
            numbers = [
                value
                for own in summary.cohorts
                for name in own.values
                for value in (own.values[name], *_ends(own.intervals[name]))
            ]
            if not numbers or not all(value is None or 0 <= value <= 1 for value in numbers):
                raise Refusal("its scores are not numbers from 0 to 1", "Ask for it again")
            if not all(word.isalnum() for own in summary.cohorts for word in (summary.model, *own.values)):
                raise Refusal("its model or scores are wrongly named", "Ask for it again")
            return summary


def _ends(interval: list[float] | None) -> list[float]:
    low, high = interval or (0, 0)
    return [float(low), float(high)]


def write_summary(results: Path, output: Path, *, least: int, name: str | None, by_site: bool) -> str:
    """Returns what to tell the user, which has the site names that the file lacks."""
    require_new(output)
    if not (results / SCORECARD).is_file():
        raise InputError(
            f"{results} has no {SCORECARD}. Name the output folder of a finished evaluation that left the "
            "model's preprocessing and mirroring as they were."
        )
    card = Scorecard.read(results / SCORECARD)
    if card.split != "all":
        raise InputError(f"{results} scored the {card.split} split. Evaluate outside data with --split all.")
    if card.overall.patients is None and not card.simulated:
        raise InputError(
            f"{results} has clips whose patient is unknown, so its scores could be one person's. "
            f"Evaluate again. {HOW_TO_STATE_PATIENTS}"
        )
    groups = card.by_site if by_site and card.by_site else {"all patients": card.overall}
    shown = {site: disclose_scores(own, least, simulated=card.simulated) for site, own in groups.items()}
    # In the order of their numbers, so that a cohort's place says nothing of its name.
    kept = sorted(((site, own) for site, own in shown.items() if own), key=lambda item: repr(item[1]))
    if not kept:
        raise InputError(f"Every score in {results} rests on fewer than {least} patients. Evaluate more.")
    summary = Summary(name, card.task, card.model, card.phantom, card.simulated, [own for _, own in kept])
    write_json(output, asdict(summary))
    lines = _aligned(_table([(f"{n}: {site}", own) for n, (site, own) in enumerate(kept, 1)]))
    lines += [f"Left out, with under {least} patients: {site}" for site, own in shown.items() if not own]
    if any(own.examples is None for _, own in kept):
        lines.append(f"Where a class has under {least} patients, only the other class's score is given.")
    return "\n".join([*lines, f"Wrote {output}. It has these numbers, the task and the model's SHA-256."])


def merge_summaries(files: Sequence[Path], output: Path | None) -> str:
    if output:
        require_new(output)
    summaries = [Summary.read(file) for file in files]
    first, sites = summaries[0], []
    for index, (file, own) in enumerate(zip(files, summaries, strict=True)):
        differing = {
            "task": own.task != first.task or own.cohorts[0].values.keys() != first.cohorts[0].values.keys(),
            "model": own.model != first.model,
            "kind of data (phantoms or patients)": own.simulated != first.simulated,
        }
        for what in (what for what, differs in differing.items() if differs):
            raise InputError(f"{file} is of another {what} than {files[0]}. Merge them separately.")
        for earlier, other in zip(files, summaries[:index], strict=False):
            if other == own or (own.name and other.name == own.name):
                raise InputError(f"{file} and {earlier} are the same site's. Leave one out.")
        for number, cohort in enumerate(own.cohorts, 1):
            sites.append((f"{own.name or file}{f' ({number})' * (len(own.cohorts) > 1)}", cohort))
    header, *rows = _table(sites)
    spreads = (format_spread([own.values.get(name) for _, own in sites]) for name in first.cohorts[0].values)
    rows.append([f"Mean [SD] of {len(sites)} site{'s' * (len(sites) > 1)}", "", "", "", *spreads])
    task = describe_task(str(first.task), phantom=first.phantom) + ", scored on phantoms" * first.simulated
    if output:
        write_table(output, [*header, "task", "model"], ([*row, task, first.model] for row in rows))
    return "\n".join([printable(f"Task: {task}. Model: {first.model:.12}"), *_aligned([header, *rows])])


def _table(sites: Sequence[tuple[str, Scores]]) -> list[list[str]]:
    names = list(sites[0][1].values)
    rows = [
        [site, *format_counts(own)]
        + [format_score(own, name) if name in own.values else "n/a" for name in names]
        for site, own in sites
    ]
    return [["site", "patients", "clips" if "auc" in names else "frames", "files not scored", *names], *rows]


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [printable("  ".join(map(str.ljust, row, widths, strict=True)).rstrip()) for row in rows]
