"""A pack's zip. Reading it trusts nothing in it, and runs nothing from it."""

import hashlib
import json
import shutil
import stat
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from packaging.version import Version

from ussl_monai import __version__
from ussl_monai.apps.bundles import bundle_names
from ussl_monai.apps.sharing import layout
from ussl_monai.apps.sharing.layout import CHECKSUMS, INFO, PackInfo
from ussl_monai.io.atomic import replacing
from ussl_monai.io.digest import digest_file
from ussl_monai.io.errors import Refusal, reading

MOST_FILES, MOST_TEXT, MOST_GROWTH = 64, 2**20, 2**26
_ASK = "Ask the sender for a new pack"


def write_archive(folder: Path, output: Path) -> None:
    """Equal folders make equal bytes: no time, owner or mode is kept."""
    names = sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())
    (folder / CHECKSUMS).write_bytes("".join(f"{digest_file(folder / n)}  {n}\n" for n in names).encode())
    with replacing(output, durable=True) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name in (*names, CHECKSUMS):
            member = zipfile.ZipInfo(f"{folder.name}/{name}")
            member.external_attr = (stat.S_IFREG | 0o644) << 16
            member.file_size = (folder / name).stat().st_size
            # Large weights take long to compress, and hardly shrink.
            member.compress_type = zipfile.ZIP_DEFLATED if member.file_size < 2**22 else zipfile.ZIP_STORED
            with (folder / name).open("rb") as source, archive.open(member, "w") as target:
                shutil.copyfileobj(source, target)


class Archive:
    """A pack whose names, sizes, checksums and versions have been checked."""

    def __init__(self, archive: zipfile.ZipFile, size: int) -> None:
        self.zip = archive
        listed = [member for member in archive.infolist() if not member.is_dir()]
        self.members = {member.filename.partition("/")[2]: member for member in listed}
        if INFO not in self.members:
            raise Refusal(f"it has no {INFO}, so it is cut short, or ussl pack did not make it", _ASK)
        growth = sum(member.file_size for member in listed) - 2 * size
        large = any(
            m.file_size > MOST_TEXT for name, m in self.members.items() if layout.TEXT.fullmatch(name)
        )
        if len(listed) > MOST_FILES or growth > MOST_GROWTH or large:
            raise Refusal("it would unpack to more than any pack holds", _ASK)
        self.info = self._read_info()
        for member in archive.infolist():
            self._check_member(member)
        self._check_sums()

    def read(self, name: str) -> bytes:
        with self.zip.open(self.members[name]) as stream:
            return stream.read(MOST_TEXT)

    def extract(self, folder: Path) -> None:
        for name, member in self.members.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with self.zip.open(member) as source, (folder / name).open("xb") as target:
                shutil.copyfileobj(source, target)

    def _read_info(self) -> PackInfo:
        stored = json.loads(self.read(INFO))
        if stored["format_version"] != layout.FORMAT_VERSION:
            raise Refusal(f"its format has version {stored['format_version']!r:.20}", "Upgrade ussl_monai")
        info = PackInfo(**stored)
        if (needed := Version(info.package_version)) > Version(__version__):
            raise Refusal(
                f"it needs ussl_monai {needed} or later, and this is {__version__}",
                "Upgrade the package; the zip may have its wheel in wheels/",
            )
        known = info.weights and set(info.weights) <= {layout.MODEL, layout.ENCODER}
        if info.bundle not in bundle_names() or not known:
            raise Refusal(f"its {INFO} names a bundle or weights that ussl_monai does not have", _ASK)
        return info

    def _check_member(self, member: zipfile.ZipInfo) -> None:
        top, _, name = member.filename.partition("/")
        if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
            fault = "a link or a device"
        elif top != self.info.bundle or ".." in name:
            fault = "outside the bundle's folder"
        elif member.is_dir():
            return
        elif self.members[name] is not member:
            fault = "there twice"
        elif not (layout.TEXT.fullmatch(name) or layout.BINARY.fullmatch(name)):
            fault = "no part of a pack"
        else:
            return
        raise Refusal(f"{member.filename!r:.100} in it is {fault}", _ASK)

    def _check_sums(self) -> None:
        lines = self.read(CHECKSUMS).decode().splitlines() if CHECKSUMS in self.members else []
        stated = {name: value for value, _, name in (line.partition("  ") for line in lines)}
        for name in sorted((stated.keys() | self.members.keys()) - {CHECKSUMS}):
            if name not in self.members:
                raise Refusal(f"it lacks {name!r:.100}", _ASK)
            with self.zip.open(self.members[name]) as stream:
                if hashlib.file_digest(stream, "sha256").hexdigest() != stated.get(name):  # type: ignore[call-overload]
                    raise Refusal(f"{name} does not match its checksum, so it was changed or damaged", _ASK)
                stream.seek(0)
                if name.endswith(".pt"):
                    # Weights are a zip too, which torch would inflate in memory.
                    inner = zipfile.ZipFile(stream).infolist()
                    if sum(member.file_size for member in inner) > self.members[name].file_size:
                        raise Refusal(f"{name} would unpack to more than its size", _ASK)


@contextmanager
def open_archive(file: Path) -> Iterator[Archive]:
    with reading(file):
        opened = zipfile.ZipFile(file)
    with opened:
        with reading(file):
            archive = Archive(opened, file.stat().st_size)
        yield archive
