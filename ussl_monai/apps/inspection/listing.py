"""What `ussl inspect` was pointed at, and the manifest that it starts for a folder."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ussl_monai.apps.inspection.examine import BONE, LUNG, Finding
from ussl_monai.data.inputs import MANIFEST, Inputs, list_folder, list_inputs
from ussl_monai.data.manifest import spelling
from ussl_monai.data.table import column_name, read_table
from ussl_monai.data.task import SLIDING_COLUMN
from ussl_monai.io import InputError
from ussl_monai.io.folder import MASK
from ussl_monai.io.formats import CLIP_SUFFIXES
from ussl_monai.io.mask_names import pair_masks
from ussl_monai.io.spreadsheet import write_table

_TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods")


@dataclass(frozen=True)
class Listing:
    """The inputs, and the bundles that they may be meant for.

    Attributes:
        manifest: The one that was read, if any.
        unpaired: For a bare folder, each mask that was given to no clip, and why.
    """

    inputs: Inputs
    bundles: tuple[str, ...] = (LUNG, BONE)
    manifest: Path | None = None
    unpaired: dict[str, str] = field(default_factory=dict)


def list_path(path: Path, dataset_dir: Path | None, label_column: str, *, bare: bool) -> Listing:
    """A folder is read through its own manifest, as the bundles read it, unless `bare`."""
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder. Check the path.")
    if path.is_dir() and (bare or not (path / MANIFEST).exists()):
        return _with_masks(list_folder(path))
    if bare:
        raise InputError(f"{path} is not a folder. --write-manifest needs the folder of your clips.")
    if path.is_dir():
        return _from_manifest(path, path / MANIFEST, label_column)
    if path.suffix.lower() in _TABLES:
        return _from_manifest(dataset_dir or path.parent, path, label_column)
    return Listing(list_inputs(path))


def _from_manifest(root: Path, sheet: Path, label_column: str) -> Listing:
    table = read_table(sheet, "image")
    rows = [dict(zip(table.columns, row.cells, strict=False)) for row in table.rows]
    labels = list(filter(None, (row.get(column_name(label_column)) for row in rows)))
    masks = any(label.strip('"').lower().endswith(CLIP_SUFFIXES) for label in labels) or (
        label_column == SLIDING_COLUMN and any(row.get("empty_frames") for row in rows)
    )
    named = None if sheet == root / MANIFEST else sheet
    inputs = list_inputs(root, named, label_column=label_column, masks=masks, keep_missing=True)
    return Listing(inputs, (BONE,) if masks else (LUNG,) if labels else (LUNG, BONE), sheet)


def _with_masks(inputs: Inputs) -> Listing:
    masks = [name for name, reason in inputs.ignored if reason == MASK]
    pairing = pair_masks([record.image for record in inputs.records], masks)
    records = tuple(
        replace(record, label=mask, mask=inputs.root / mask)
        if (mask := pairing.masks.get(record.image))
        else record
        for record in inputs.records
    )
    return Listing(replace(inputs, records=records), unpaired=pairing.unpaired)


def write_manifest(file: Path, findings: Sequence[Finding]) -> None:
    """Leaves out whatever would stop a bundle: unreadable clips, unfit masks and IDs that look alike."""
    spellings = defaultdict(set)
    for finding in findings:
        spellings[spelling(finding.case.patient or "")].add(finding.case.patient)
    rows = [
        [
            finding.case.image,
            finding.case.label if finding.verdicts[BONE].status != "unreadable" else None,
            finding.case.patient if len(spellings[spelling(finding.case.patient or "")]) == 1 else None,
            *[None] * 3,
        ]
        for finding in findings
        if finding.readable
    ]
    # The mark makes Excel read accents rightly.
    write_table(file, ["image", "label", "patient", "split", "site", "fps"], rows, encoding="utf-8-sig")
