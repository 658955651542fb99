"""The bundles that come with the package."""

import shutil
from pathlib import Path

from ussl_monai.io import InputError

_PACKAGE = Path(__file__).parents[1]
# A wheel carries them inside the package; a checkout has them beside it.
BUNDLES = _PACKAGE / "bundles" if (_PACKAGE / "bundles").is_dir() else _PACKAGE.parent / "bundles"


def bundle_names() -> list[str]:
    return sorted(path.name for path in BUNDLES.iterdir() if path.is_dir())


def copy_bundle(name: str, folder: Path) -> Path:
    """Copy the configs, docs and licence, and none of the models, runs or records beside them."""
    if name not in (names := bundle_names()):
        raise InputError(f"There is no bundle '{name}'. Choose {' or '.join(names)}.")
    require_empty(folder)
    for part in ("configs", "docs"):
        shutil.copytree(BUNDLES / name / part, folder / part)
    shutil.copy(BUNDLES / name / "LICENSE", folder)
    return folder


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is already in use, and nothing in it was changed. Name a new folder.")


def claim_folder(folder: Path, marker: str) -> None:
    """A command may write into a new folder, or one that it has marked as its own."""
    if not (folder / marker).exists():
        require_empty(folder)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / marker).touch()
