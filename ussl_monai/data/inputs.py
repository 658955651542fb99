"""What a run was pointed at: a manifest, a bare folder or one file."""

import logging
import os
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

from ussl_monai.data.manifest import Record, read_manifest
from ussl_monai.data.task import SLIDING_COLUMN, Task
from ussl_monai.io import InputError, find_clips
from ussl_monai.io.digest import digest, file_stamp
from ussl_monai.io.wording import counted

MANIFEST = "manifest.csv"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inputs:
    """`ignored` has the name and reason of each file in the folder that is no input."""

    root: Path
    records: tuple[Record, ...]
    ignored: tuple[tuple[str, str], ...] = ()

    @property
    def fingerprint(self) -> str:
        files = (file for record in self.records for file in (record.path, record.mask))
        return digest(self.records, [file_stamp(file) for file in files if file and os.path.exists(file)])  # noqa: PTH110


def list_inputs(
    dataset_dir: str | Path | None,
    manifest: str | Path | None = None,
    *,
    task: Task | None = None,
    label_column: str = SLIDING_COLUMN,
    masks: bool = False,
    need_labels: bool = False,
    keep_missing: bool = False,
) -> Inputs:
    """List the inputs without decoding them. Earlier runs' masks and pictures are not among them.

    Args:
        task: Labels are checked against it. It implies `need_labels`, which asks for a manifest.
        masks: Labels are the paths of mask files.
        keep_missing: A listed file that is not there is an unreadable input, and no error of the manifest.
    """
    need_labels = need_labels or task is not None
    if dataset_dir is None:
        raise InputError("No data was named. Add --dataset_dir with the folder of your clips.")
    source = Path(str(dataset_dir)).expanduser().absolute()
    if not source.exists():
        raise InputError(f"{source}: there is no such file or folder. Check --dataset_dir.")
    root = source if source.is_dir() else source.parent
    sheet = root / MANIFEST if manifest is None else Path(str(manifest)).expanduser()

    if manifest is not None or need_labels or (source.is_dir() and sheet.exists()):
        if not sheet.is_file():
            raise InputError(
                f"{sheet}: there is no such manifest. Write one with the columns image, label and patient, "
                "or name yours with --manifest."
            )
        records = read_manifest(
            sheet,
            root,
            label_column=task.column if task else str(label_column),
            masks=masks,
            require_label=need_labels or label_column != SLIDING_COLUMN,
            check_labels=task.problems if task else lambda records: [],
            keep_missing=keep_missing,
        )
        if source.is_file():
            records = [r for r in records if not r.missing and r.path.samefile(source)]
            if not records:
                raise InputError(f"{sheet} does not list {source.name}. Add it, or leave out --manifest.")
        logger.info("%s listed in %s", counted(len(records), "clips"), sheet)
        whole_folder = manifest is None and source.is_dir()
        return Inputs(root, tuple(records), _unlisted(root, records) if whole_folder else ())
    if source.is_file():
        return Inputs(root, (Record(source.name, source),))
    return list_folder(root)


def list_folder(root: Path) -> Inputs:
    """The clips under `root`, whatever a manifest there may say."""
    clips, others = _scan(root)
    if not clips:
        raise InputError(f"{root}: there are no clips or images here. Check --dataset_dir.")
    logger.info("%s found in %s", counted(len(clips), "clips"), root)
    return Inputs(root, tuple(Record(name, root / name) for name in clips), others)


def _scan(root: Path, known: Container[Path] = ()) -> tuple[list[str], tuple[tuple[str, str], ...]]:
    clips, others = find_clips(root, known)
    runs = [path.parent for path, _ in others if path.name == "run.json"]
    outputs = {run / part for run in runs for part in ("masks", "pictures", "previous")}
    return (
        [path.relative_to(root).as_posix() for path in clips if not outputs.intersection(path.parents)],
        tuple(
            (path.relative_to(root).as_posix(), why)
            for path, why in others
            if not outputs.intersection(path.parents)
        ),
    )


def _unlisted(root: Path, records: list[Record]) -> tuple[tuple[str, str], ...]:
    """Clips that a manifest which was found, and not named, would leave out unnoticed."""
    masks = {record.mask or root / record.label for record in records if record.label}
    unlisted, _ = _scan(root, masks | {record.path for record in records})
    if unlisted:
        logger.warning(
            "%d clips in the folder, such as %s, are not in the manifest and are left out. "
            "List them, with a blank label if they have none.",
            len(unlisted),
            unlisted[0],
        )
    return tuple((name, "not in the manifest") for name in unlisted)
