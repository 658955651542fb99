"""What a run was pointed at: a manifest, a bare folder or one file."""

import logging
from dataclasses import dataclass
from pathlib import Path

from ussl_monai.data.manifest import Record, read_manifest
from ussl_monai.data.task import SLIDING_COLUMN, Task
from ussl_monai.io import InputError, find_clips
from ussl_monai.io.digest import digest, file_stamp

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inputs:
    """`ignored` has the name and reason of each file in a bare folder that is no clip."""

    root: Path
    records: tuple[Record, ...]
    ignored: tuple[tuple[str, str], ...] = ()

    @property
    def fingerprint(self) -> str:
        files = (file for record in self.records for file in (record.path, record.mask))
        return digest(self.records, [file_stamp(file) for file in files if file and file.exists()])


def list_inputs(
    dataset_dir: str | Path | None,
    manifest: str | Path | None = None,
    *,
    task: Task | None = None,
    label_column: str = SLIDING_COLUMN,
    masks: bool = False,
    need_labels: bool = False,
) -> Inputs:
    """List the inputs without opening them. In a bare folder, earlier runs' masks and pictures are none.

    Args:
        task: Labels are checked against it. It implies `need_labels`, which asks for a manifest.
        masks: Labels are the paths of mask files.
    """
    need_labels = need_labels or task is not None
    if dataset_dir is None:
        raise InputError("No data was named. Add --dataset_dir with the folder of your clips.")
    source = Path(str(dataset_dir)).expanduser().absolute()
    if not source.exists():
        raise InputError(f"{source}: there is no such file or folder. Check --dataset_dir.")
    root = source if source.is_dir() else source.parent
    sheet = root / "manifest.csv" if manifest is None else Path(str(manifest)).expanduser()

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
            check_label=task.problem if task else None,
        )
        if source.is_file():
            records = [record for record in records if record.path.samefile(source)]
            if not records:
                raise InputError(f"{sheet} does not list {source.name}. Add it, or leave out --manifest.")
        logger.info("%d clips listed in %s", len(records), sheet)
        return Inputs(root, tuple(records))
    if source.is_file():
        return Inputs(root, (Record(source.name, source),))

    clips, others = find_clips(root)
    runs = {
        path.with_name(part)
        for path, _ in others
        if path.name == "run.json"
        for part in ("masks", "pictures")
    }
    records = [
        Record(path.relative_to(root).as_posix(), path)
        for path in clips
        if not runs.intersection(path.parents)
    ]
    if not records:
        raise InputError(f"{root}: there are no clips or images here. Check --dataset_dir.")
    logger.info("%d clips found in %s", len(records), root)
    return Inputs(root, tuple(records), tuple((p.relative_to(root).as_posix(), why) for p, why in others))
