"""`ussl inspect` from start to end."""

import functools
import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from ussl_monai.apps.bundles import require_empty
from ussl_monai.apps.inspection.examine import LUNG, Finding, examine
from ussl_monai.apps.inspection.listing import Listing, list_path, write_manifest
from ussl_monai.apps.inspection.sheet import PER_PAGE, draw_page
from ussl_monai.apps.inspection.summary import summarise
from ussl_monai.data import Assignment, Case, Task, identify
from ussl_monai.data.inputs import MANIFEST
from ussl_monai.data.task import SLIDING_COLUMN
from ussl_monai.io import InputError
from ussl_monai.io.atomic import write_json
from ussl_monai.io.problems import report
from ussl_monai.io.spreadsheet import write_table
from ussl_monai.io.threads import map_ahead


def run_inspect(
    path: Path,
    *,
    output: Path | None = None,
    new_manifest: Path | None = None,
    dataset_dir: Path | None = None,
    label_column: str = SLIDING_COLUMN,
    patient_from: str | None = None,
) -> bool:
    """Print the summary and write the files. Returns whether any clip could be read."""
    if new_manifest and os.path.lexists(new_manifest):
        raise InputError(f"{new_manifest} exists already, and was not changed. Name a new file.")
    if output:
        require_empty(output)
    listing = list_path(path.absolute(), dataset_dir, label_column, bare=new_manifest is not None)
    cases, obstacles = _split(listing, label_column, patient_from)
    # The system's folder is private to the user, and is never among the data.
    output = output.absolute() if output else Path(tempfile.mkdtemp(prefix="ussl-inspect-"))
    # It marks the folder as a run's, so that its pictures are not taken for inputs.
    write_json(output / "run.json", {"stage": "inspect", "path": path.absolute()})
    findings, pages = _examine_all(cases, listing.bundles, output)
    _write_files(output / "files.csv", listing, findings)

    lines = [str(listing.manifest or path.absolute()), "", *summarise(listing, findings), ""]
    for obstacle in obstacles:
        lines += [f"Training would stop. {obstacle}", ""]
    if pages:
        lines.append(f"Contact sheet: {pages[0]}" + f" (1 of {len(pages)} pages)" * (len(pages) > 1))
    lines.append(f"Every file: {output / 'files.csv'}")
    readable = any(finding.readable for finding in findings)
    if path.is_dir() and not listing.manifest and readable:
        file = new_manifest or output / MANIFEST
        write_manifest(file, findings)
        lines.append(f"Starting manifest: {file.absolute()}")
    print("\n".join(lines).encode(errors="backslashreplace").decode())
    return readable


def _split(listing: Listing, label_column: str, patient_from: str | None) -> tuple[list[Case], list[str]]:
    """The cases as a new bundle would split them, and what it would refuse."""
    obstacles = []
    records = listing.inputs.records
    if listing.manifest:
        problems = [([r.row or 0], r.missing) for r in records if r.missing]
        if listing.bundles == (LUNG,) and label_column == SLIDING_COLUMN:
            problems += Task.from_settings(None, None).problems(records)
        obstacles += [report(listing.manifest.name, problems)] if problems else []
    with tempfile.TemporaryDirectory() as scratch:
        cases = identify(listing.inputs, scratch, patient_from)
        try:
            splits = Assignment(scratch).for_training(cases).cases
        except InputError as error:
            return cases, [*obstacles, str(error)]
    # The assignment parks a damaged file of no known patient in training.
    return [
        dealt if dealt.digest or dealt.patient else case for case, dealt in zip(cases, splits, strict=True)
    ], obstacles


def _examine_all(
    cases: Sequence[Case], bundles: Sequence[str], output: Path
) -> tuple[list[Finding], list[Path]]:
    """Pages are drawn as they fill, so that memory does not grow with the folder."""
    findings: list[Finding] = []
    pages: list[Path] = []
    waiting: list[Finding] = []
    results = map_ahead(functools.partial(examine, bundles=bundles), cases, size=Case.decoded_bytes)
    for finding in tqdm(results, "Reading", len(cases), unit="clip", delay=2, leave=False):
        findings.append(replace(finding, tile=None))
        waiting += [finding] * (finding.tile is not None)
        if waiting and (len(waiting) == PER_PAGE or len(findings) == len(cases)):
            pages.append(output / "pictures" / f"contact_sheet_{len(pages) + 1:03}.png")
            draw_page(pages[-1], waiting)
            waiting = []
    return findings, pages


def _write_files(file: Path, listing: Listing, findings: Sequence[Finding]) -> None:
    header = ["image", "patient", "split", "label", "columns", "rows", "frames", "fps", "seconds", "page"]
    header += [*listing.bundles, "note"]
    rows: list[list[object]] = []
    shown = 0
    for finding in findings:
        case = finding.case
        shown += bool(finding.size)
        timing = [value and round(value, 3) for value in (finding.fps, finding.seconds)]
        verdicts = [": ".join(filter(None, [v.status, v.reason])) for v in finding.verdicts.values()]
        page = finding.size and -(-shown // PER_PAGE)
        size = finding.size or [None] * 3
        rows.append([case.image, case.patient, case.split, case.label, *size, *timing, page, *verdicts, None])
    for name, why in listing.inputs.ignored:
        unpaired = f"; {listing.unpaired[name]}" if name in listing.unpaired else ""
        rows.append([name, *[None] * (len(header) - 2), why + unpaired])
    write_table(file, header, rows)
