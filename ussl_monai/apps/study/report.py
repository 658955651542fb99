"""A study's page, tables and answer."""

from collections.abc import Mapping, Sequence
from functools import partial
from urllib.parse import quote

from ussl_monai.apps.study import answer, pictures, plots, sheets, tables
from ussl_monai.apps.study.arms import Arm
from ussl_monai.apps.study.compare import Difference
from ussl_monai.apps.study.design import BONE_SCORES, Study
from ussl_monai.apps.study.layout import Job
from ussl_monai.apps.study.scores import Scoreboard, outside_boards
from ussl_monai.reports.page import write_page
from ussl_monai.reports.tables import describe_task


def write_report(study: Study, failures: Mapping[Job, str]) -> str:
    """Returns the answer, for the terminal."""
    board, outside = Scoreboard(study), outside_boards(study)
    differences, halved = answer.compare_arms(board), answer.halvings(board)
    task = describe_task(study.cohorts[0].task.name, phantom=answer.is_phantom(study))
    elsewhere = {name: (own, answer.compare_arms(own)) for name, own in outside.items()}
    headline = answer.headline(differences, study.scores[0])
    notes = answer.caveats(board, differences, *(found for _, found in elsewhere.values()))
    if failed := sum(any(job in failures for job in cell.jobs) for cell in study.cells):
        notes.insert(0, f"{failed} of {len(study.cells)} cells failed. The answer rests on the others.")
    grids = {
        "table": tables.pivot(study, tables.score_entry(board)),
        "outside": tables.pivot(study, tables.spread_entry(outside)) if outside else None,
    }
    boards = {study.plan.split: board} | {f"outside: {name}": own for name, own in outside.items()}
    abroad = [
        f"At {name}. {answer.headline(found, study.scores[0])}" for name, (_, found) in elsewhere.items()
    ]
    segments = study.scores == BONE_SCORES
    write_page(
        study.output / "report.html",
        "study.html",
        study=study,
        names=study.names,
        task=task,
        score=answer.score_name(study.scores[0]),
        unit="frames" if segments else "clips",
        headline=headline,
        notes=notes,
        board=board,
        differences=differences,
        halved=halved,
        grids=grids,
        outside=elsewhere,
        outside_headlines=abroad,
        efficiency=plots.efficiency_plots(board),
        losses=plots.loss_plots(study),
        reconstructions=pictures.reconstructions(study) if segments else [],
        overlays=pictures.overlays(study),
        files=sheets.write_sheets(study, task, boards, halved, grids, failures),
        labels=partial(answer.labels_text, study),
        status=partial(sheets.cell_status, failures=failures),
        metrics=sheets.cell_metrics,
        link=lambda job: quote((job.folder / "report.html").relative_to(study.output).as_posix()),
    )
    scope = f"Task: {task}. Patients scored ({study.plan.split}): {len(board.patients)}"
    return "\n".join(
        [headline, scope, *_lines(study, differences, halved), "", *abroad, *[""] * bool(abroad), *notes]
    )


def _lines(
    study: Study, differences: Mapping[Arm, Difference | None], halved: Sequence[answer.Halving]
) -> list[str]:
    score, lines = answer.score_name(study.scores[0]), [""]
    for arm, found in differences.items():
        lines.append(study.names.full(arm))
        result = found and f"{score} {found.score:.3f} against {found.other:.3f}: {found}, {found.verdict}"
        lines.append(f"  {result or 'not scored'}")
    lines += ["", "Did it halve the labels needed?"] * bool(halved)
    for half in halved:
        counts = (answer.labels_text(study, arm) for arm in (half.arm, half.baseline))
        lines.append(
            f"{study.names.full(half.arm, fraction=False)}: {' against the baseline with '.join(counts)}"
        )
        lines.append(f"  {half.difference}: {half.verdict}")
    return lines
