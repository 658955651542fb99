"""A bundle's configs against the installed ones: what may leave a site, and what needs reading on arrival."""

import difflib
import io
import json
import subprocess
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ussl_monai.apps.bundles import BUNDLES
from ussl_monai.apps.sharing.layout import METADATA, TEXT
from ussl_monai.apps.sharing.screening import strings
from ussl_monai.io.errors import InputError, reading

# They say where a site keeps things, or how it wrote its labels. The model remembers its own task.
_LOCAL = {"dataset_dir", "manifest", "patient_from", "split", "skip_unreadable", "device", "init", "weights"}
_LOCAL |= {"bundle_root", "cache_dir", "output_dir", "models_dir", "site_dir", "empty_is_background"}
_LOCAL |= {"label_column", "positive_label", "labels", "separate_classes", "label_descriptions"}
# Of metadata.json. A pack fills them in from its model.
_DERIVED = {"version", "changelog", "task", "description", "label_classes", "pred_classes", "eval_metrics"}
_DERIVED |= {"network_data_format"}


@dataclass(frozen=True)
class Outgoing:
    """A bundle's configs and licence, as they would be sent.

    Attributes:
        reset: The site's own settings, which were put back to their defaults.
        reworded: Files with text that the installed ones lack. No search can prove that harmless.
    """

    files: dict[str, bytes]
    reset: list[str]
    reworded: list[str]


def installed_files(bundle: str) -> dict[str, bytes]:
    folder = BUNDLES / bundle
    names = [*(f"configs/{file.name}" for file in sorted((folder / "configs").iterdir())), "LICENSE"]
    return {name: (folder / name).read_bytes() for name in names if TEXT.fullmatch(name)}


def unedited_files(folder: Path, bundle: str) -> dict[str, bytes]:
    """The installed files. If `folder` is the installed bundle, the site's edits are in those: git knows."""
    if not folder.samefile(BUNDLES / bundle):
        return installed_files(bundle)
    command = ["git", "archive", "--format=zip", "HEAD", "configs", "LICENSE"]
    try:
        committed = subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout
    except OSError, subprocess.CalledProcessError:
        raise InputError(
            f"{folder} is the package's own bundle, and without git nothing shows what was edited in it. "
            "Make another with ussl init from an unedited package, and move models/ and site/ there."
        ) from None
    with zipfile.ZipFile(io.BytesIO(committed)) as archive:
        return {name: archive.read(name) for name in archive.namelist() if TEXT.fullmatch(name)}


def outgoing_files(folder: Path, unedited: Mapping[str, bytes]) -> Outgoing:
    files, reset, reworded = {}, set(), []
    known = {text for name, content in unedited.items() for text in texts(name, content)}
    for name, usual in unedited.items():
        with reading(folder / name):
            files[name] = (folder / name).read_bytes()
            if name.endswith(".json"):
                own, default = json.loads(files[name]), json.loads(usual)
                fixed = _DERIVED if name == METADATA else _LOCAL
                reset |= {key for key in _LOCAL & own.keys() if own[key] != default.get(key)}
                own = {
                    key: default[key] if key in fixed else value
                    for key, value in own.items()
                    if key in default or key not in fixed
                }
                files[name] = usual if own == default else to_json(own)
        if not known.issuperset(texts(name, files[name])):
            reworded.append(name)
    return Outgoing(files, sorted(reset), reworded)


def texts(name: str, content: bytes) -> list[str]:
    return list(strings(json.loads(content))) if name.endswith(".json") else _lines(name, content)


def to_json(value: Any) -> bytes:
    return (json.dumps(value, indent=4) + "\n").encode()


def foreign_code(files: Mapping[str, bytes], installed: Mapping[str, bytes]) -> dict[str, bytes]:
    """Those of a pack's `configs/` that are not the installed ones. Metadata counts only if it can act."""
    return {
        name: content
        for name, content in files.items()
        if _lines(name, content) != _lines(name, installed.get(name, b""))
        and not (name == METADATA and _is_inert(content))
    }


def _is_inert(metadata: bytes) -> bool:
    """MONAI parses it as part of each config, expressions and all."""
    try:
        found = texts(METADATA, metadata)
    except ValueError, RecursionError:
        return False
    return not any(text.startswith(("$", "@", "%")) or "_target_" in text for text in found)


def differences(files: Mapping[str, bytes], installed: Mapping[str, bytes]) -> Iterator[str]:
    """The lines of a diff from the installed files, safe to print."""
    for name, content in files.items():
        before, after = _lines(name, installed.get(name, b"")), _lines(name, content)
        yield from map(printable, difflib.unified_diff(before, after, f"installed/{name}", name, lineterm=""))


def printable(text: str) -> str:
    """A terminal's control codes could hide a line."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _lines(name: str, content: bytes) -> list[str]:
    """JSON is laid out afresh, so that only its meaning can differ."""
    text = content.decode(errors="backslashreplace")
    if name.endswith(".json"):
        with suppress(ValueError, RecursionError):
            text = json.dumps(json.loads(text), indent=2)
    return text.replace("\r\n", "\n").split("\n") if text else []
