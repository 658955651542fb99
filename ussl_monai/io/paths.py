"""Finding a file from its path as a person wrote it, perhaps on another system."""

import os
import unicodedata
from pathlib import Path, PurePosixPath, PureWindowsPath


class PathFinder:
    """Looks up paths that start at `root`. It remembers folder listings, so make one for each table."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._absolute_root = _absolute(root)
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def find(self, text: str) -> Path | None:
        """The existing file or folder that `text` names, allowing for what Windows and macOS allow.

        That is backslashes, other letter case, the other Unicode form of accents, and the outer spaces that
        a cell loses. A full path from another computer is followed from the folder named like `root`.
        """
        posix = text.replace("\\", "/")
        for spelling in (posix, text):
            if os.path.exists(self.root / spelling):  # noqa: PTH110 (never raises)
                return self.root / spelling
        parts = PurePosixPath(posix).parts
        if is_full_path(text):
            folded = [_fold(part) for part in parts]
            starts = [i + 1 for i, part in enumerate(folded) if part == _fold(self._absolute_root.name)]
        else:
            starts = [0]
        found = {path for start in starts if (path := self._find_loosely(parts[start:]))}
        return found.pop() if len(found) == 1 else None

    def name(self, path: Path) -> str | None:
        """`path` relative to `root` with forward slashes, or None if it lies outside."""
        # Links inside the root keep their own names; the root itself may be reached through one.
        for inner, outer in [(_absolute(path), self._absolute_root), (path.resolve(), self.root.resolve())]:
            if inner.is_relative_to(outer):
                return inner.relative_to(outer).as_posix()
        return None

    def _find_loosely(self, parts: tuple[str, ...]) -> Path | None:
        path = self.root
        for part in parts:
            names = self._listing(path).get(_fold(part), [])
            if part != ".." and part not in names:
                if len(names) != 1:
                    return None
                part = names[0]
            path /= part
        return path

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            try:
                for entry in folder.iterdir():
                    listing.setdefault(_fold(entry.name), []).append(entry.name)
            except OSError:  # Not a folder, or not ours to list: nothing is found in it.
                pass
        return self._listings[folder]


def is_full_path(text: str) -> bool:
    """Whether `text` starts at a root or a drive, on any system."""
    return bool(PureWindowsPath(text).anchor)


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold().strip()
