"""Finding the clips in an export."""

import os
from collections.abc import Container, Iterator
from pathlib import Path
from typing import BinaryIO

from ussl_monai.io.errors import InputError, NotAClip, Refusal
from ussl_monai.io.formats import CLIP_SUFFIXES, Format, identify
from ussl_monai.io.mask_names import is_named_as_mask
from ussl_monai.io.read import open_file
from ussl_monai.io.volume import open_volume

MASK = "a mask, not a clip"
_OTHER_KINDS = {
    "a spreadsheet": (".csv", ".tsv", ".xlsx", ".xls", ".ods"),
    "an archive; unpack it to use its clips": (".zip", ".7z", ".rar", ".tar", ".tar.gz", ".tgz"),
}
_STRAY = "a stray file: not DICOM, video or a still picture"


def find_clips(
    folder: str | os.PathLike[str], known: Container[Path] = ()
) -> tuple[list[Path], list[tuple[Path, str]]]:
    """Sort the files under `folder` into candidate inputs, and others with the reason for each.

    A file that is damaged or cannot be opened is a candidate if it may be a clip, so that reading it
    reports the fault. Hidden files and folders are in neither list, nor are those in `known`, which are not
    opened. Links are followed, each folder once.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder}: there is no such folder. Check the path.")
    clips, others = [], []
    for path in sorted(path for path in _walk(folder, set()) if path not in known):
        reason = _why_not_a_clip(path, path.relative_to(folder).as_posix())
        if reason is None:
            clips.append(path)
        else:
            others.append((path, reason))
    return clips, others


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Yield files, and the folders that cannot be listed."""
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    try:
        # Links come last, so that a folder is known by its own name where it has one here.
        entries = sorted(folder.iterdir(), key=lambda path: (path.is_symlink(), path))
    except OSError:
        yield folder
        return
    for path in entries:
        if not path.name.startswith("."):
            yield from _walk(path, seen) if os.path.isdir(path) else [path]  # noqa: PTH112 (never raises)


def _why_not_a_clip(path: Path, name: str) -> str | None:
    try:
        with open_file(path) as file:
            found = identify(file)
            if found:
                return _other_content(path, name, file, found)
    except IsADirectoryError:
        return "a folder that cannot be listed"
    except OSError:
        return _kind_by_name(path)
    except Refusal:
        pass
    if path.name.lower().endswith(CLIP_SUFFIXES):
        return None
    return _kind_by_name(path) or _STRAY


def _other_content(path: Path, name: str, file: BinaryIO, found: Format) -> str | None:
    """DICOM also holds reports, and volumes and pictures also hold masks."""
    try:
        if found.kind == "dicom":
            from ussl_monai.io.dicom import read_dicom_header

            read_dicom_header(file)
        elif found.kind == "volume":
            from ussl_monai.io.mask_content import volume_is_mask

            if volume_is_mask(open_volume(path, file, found.name), named=is_named_as_mask(name)):
                return MASK
        elif found.kind == "still":
            from ussl_monai.io.mask_content import picture_is_mask

            if picture_is_mask(file, found.name, named=is_named_as_mask(name)):
                return MASK
    except NotAClip as refusal:
        return refusal.cause
    except Exception:  # `read_clip` will say what is wrong with it.
        pass
    return None


def _kind_by_name(path: Path) -> str | None:
    name = path.name.lower()
    return next((kind for kind, suffixes in _OTHER_KINDS.items() if name.endswith(suffixes)), None)
