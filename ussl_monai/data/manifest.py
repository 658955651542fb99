"""The manifest: one row for each clip. `docs/inputs.md` lists the forms it may take."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ussl_monai.data.cells import parse_bounds, parse_fps, parse_frames
from ussl_monai.data.table import UNCOMPUTED, Row, column_name, read_table
from ussl_monai.io import InputError
from ussl_monai.io.memory import grey_bytes
from ussl_monai.io.paths import PathFinder, is_full_path
from ussl_monai.io.patients import real_patient
from ussl_monai.io.problems import Problem, report

_COLUMNS = ("image", "patient", "split", "site", "fps", "pleura_x0", "pleura_x1")
_SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}
# What R, pandas and databases write for a blank. As a file or a site, it may be a real name.
_NO_VALUE = {"na", "n/a", "nan", "null"}
_FAILED_FORMULAS = {UNCOMPUTED, "#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"}


@dataclass(frozen=True)
class Record:
    """One input and what is known of it. A blank cell is None.

    Attributes:
        image: The name in outputs: relative to the data folder with forward slashes, or as given if outside.
        row: Number in the manifest, as a spreadsheet shows it.
        label: As written, stripped.
        split: `train`, `val` or `test`.
        pleura_x: Pixel columns of the pleural line: the first, and one past the last.
        mask: The file that `label` names, in a manifest of masks.
        empty_frames: Indices, from 0, of frames that were checked and have nothing to segment.
        skip: Why a run leaves it out unread.
        missing: Which of its files was not found, for a run that goes on without it.
    """

    image: str
    path: Path
    row: int | None = None
    label: str | None = None
    patient: str | None = None
    split: str | None = None
    site: str | None = None
    fps: float | None = None
    pleura_x: tuple[int, int] | None = None
    mask: Path | None = None
    empty_frames: tuple[int, ...] = ()
    skip: str | None = None
    missing: str | None = None

    @property
    def hints(self) -> dict[str, object]:
        """What the manifest tells the preprocessing."""
        return {"fps": self.fps, "pleura_x": self.pleura_x, "empty_frames": self.empty_frames}

    def decoded_bytes(self) -> int:
        """What reading it will take in memory, from the file's header."""
        return 0 if self.skip else grey_bytes(self.path)


def read_manifest(
    path: Path,
    dataset_dir: Path,
    *,
    label_column: str = "label",
    require_label: bool = False,
    check_labels: Callable[[list[Record]], list[Problem]] = lambda records: [],
    masks: bool = False,
    keep_missing: bool = False,
) -> list[Record]:
    """Read and check a manifest, opening none of the clips.

    Args:
        require_label: Whether `label_column` must exist. Its cells may be blank either way.
        check_labels: Says what is wrong with the labels, seeing all of them.
        masks: Whether labels are the paths of mask files.
        keep_missing: Return the rows of files that are not found, if nothing else is wrong.

    Raises:
        InputError: With every problem found, each with its rows.
    """
    table = read_table(path, "image")
    label = column_name(label_column)
    if require_label and label not in table.columns:
        present = ", ".join(filter(None, table.columns))
        raise InputError(
            f"{path}: no column is named '{label_column}' (there are: {present}). "
            "Add it, or choose another with --label_column."
        )
    used = [name for name in (*_COLUMNS, label, *["empty_frames"] * masks) if name in table.columns]
    if repeated := [name for name in used if table.columns.count(name) > 1]:
        raise InputError(f"{path}: more than one column is named '{repeated[0]}'. Rename or remove one.")
    if not table.rows:
        raise InputError(f"{path}: there are no rows below the header. List one clip in each row.")

    finder = PathFinder(dataset_dir)
    records: list[Record] = []
    problems: list[Problem] = []
    for row in table.rows:
        faults: list[str] = []
        cells = _cells(row, table.columns, used, faults)
        record = _record(row.number, cells, label, finder, faults)
        if masks:
            record = _with_mask(record, cells.get("empty_frames"), finder, faults)
        records.append(record)
        problems += [([row.number], fault) for fault in faults]
    problems += [*check_labels(records), *_across_rows(records)]
    missing = [(_rows([record]), record.missing) for record in records if record.missing]
    if problems or (missing and not keep_missing):
        raise InputError(report(path, problems + missing))
    return records


def _cells(row: Row, columns: tuple[str, ...], used: list[str], faults: list[str]) -> dict[str, str]:
    """The row's filled cells by column."""
    extra = row.cells[len(columns) :]
    # An empty extra cell is a stray delimiter, unless an unquoted decimal comma may have pushed it there.
    from_fps = ",".join(row.cells[columns.index("fps") :]) if "fps" in columns else ""
    if any(extra) or (extra and re.match(r"\d+,\d+,", from_fps)):
        faults.append('more cells than the header has; remove them, or quote values with a comma: "29,97"')
    cells = {name: text for name, text in zip(columns, row.cells, strict=False) if text and name in used}
    for name, text in list(cells.items()):
        if text in _FAILED_FORMULAS:
            faults.append(f"{name} is a formula with no value ({text}); recalculate and save, or type it in")
            del cells[name]
        elif text.casefold() in _NO_VALUE and name not in ("image", "site"):
            del cells[name]
    return cells


def _record(number: int, cells: dict[str, str], label: str, finder: PathFinder, faults: list[str]) -> Record:
    image, path, missing = _file(cells.get("image", ""), finder, faults)
    patient, split = real_patient(cells.get("patient")), cells.get("split")
    if patient and re.fullmatch(r"\d[.,]\d+E\+\d+", patient):
        faults.append(f"a spreadsheet has rounded patient '{patient}'; enter the IDs again as text")
    if split and split.casefold() not in _SPLITS:
        faults.append(f"split '{split}' is not train, val or test")
    return Record(
        image=image,
        path=path,
        row=number,
        label=cells.get(label),
        patient=patient,
        split=_SPLITS.get(split.casefold()) if split else None,
        site=cells.get("site"),
        fps=parse_fps(cells["fps"], faults) if "fps" in cells else None,
        pleura_x=parse_bounds(cells.get("pleura_x0"), cells.get("pleura_x1"), faults),
        missing=missing,
    )


def _with_mask(record: Record, empty_frames: str | None, finder: PathFinder, faults: list[str]) -> Record:
    if record.label:
        _, mask, missing = _file(record.label, finder, faults)
        record = replace(
            record, mask=mask, missing=" and ".join(filter(None, [record.missing, missing])) or None
        )
    if empty_frames:
        # Checked frames make a sweep labelled even if it has no mask.
        frames = parse_frames(empty_frames, faults)
        record = replace(record, label=record.label or "empty frames", empty_frames=frames)
    return record


def _file(text: str, finder: PathFinder, faults: list[str]) -> tuple[str, Path, str | None]:
    """The name, which is empty after a fault; the path; and what to say if there is no such file."""
    text = re.sub(r'^"(.*)"$', r"\1", text)  # As Windows' "Copy as path" leaves it.
    path = finder.find(text)
    if not text:
        faults.append("image is blank; name the file or remove the row")
    elif path is None:
        advice = (
            f"write paths relative to {finder.root}" if is_full_path(text) else f"looked in {finder.root}"
        )
        return text, finder.root / text, f"file '{text}' not found; {advice}"
    elif path.is_dir():
        faults.append(f"'{text}' is a folder; list each clip in a row of its own")
    elif name := finder.name(path):
        return name, finder.root / name, None
    else:
        return text, path, None
    return "", finder.root, None


def spelling(patient: str) -> str:
    """The same for IDs that may be one person's, typed twice or changed by a spreadsheet."""
    return patient.casefold().lstrip("0")


def _across_rows(records: list[Record]) -> Iterator[Problem]:
    for same in _groups((r.path.resolve(), r) for r in records if r.image and not r.missing):
        if len(same) > 1:
            yield _rows(same), f"'{same[0].image}' is listed more than once; keep one row"
    for same in _groups((r.patient, r) for r in records if r.patient and r.split):
        if len(splits := sorted({str(r.split) for r in same})) > 1:
            yield _rows(same), f"patient '{same[0].patient}' is in {' and '.join(splits)}; choose one split"
    # One person under two spellings could land in two splits.
    for same in _groups((spelling(r.patient), r) for r in records if r.patient):
        if len(names := sorted({f"'{r.patient}'" for r in same})) > 1:
            yield (
                _rows(same),
                f"patients {' and '.join(names)} differ only in case or leading zeros; "
                "write one person alike, and two people clearly apart",
            )


def _groups(keyed: Iterable[tuple[object, Record]]) -> Iterable[list[Record]]:
    groups = defaultdict(list)
    for key, record in keyed:
        groups[key].append(record)
    return groups.values()


def _rows(records: list[Record]) -> list[int]:
    return [record.row for record in records if record.row]
