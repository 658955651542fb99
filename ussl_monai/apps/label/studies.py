"""The clips on offer. A request names one by its ID, and never by a path."""

import time
from pathlib import Path

import numpy as np

from ussl_monai.data import Case, Inputs, Record, identify, read_manifest
from ussl_monai.data.inputs import MANIFEST, list_folder
from ussl_monai.io import Clip, Grid, InputError, write_volume
from ussl_monai.io.digest import digest, file_stamp
from ussl_monai.io.nifti import open_nifti
from ussl_monai.io.usable import load_b_mode

KEPT_VOLUMES = 20
RESCAN_S = 60


class Studies:
    """The folder's clips, listed in its manifest or not.

    Attributes:
        cases: All of them, and the manifest's rows that lie elsewhere.
        served: By ID, those whose header can be read and whose file is really inside the folder.
    """

    def __init__(
        self, root: Path, manifest: Path | None, patient_from: str | None, cache_dir: Path, column: str | None
    ) -> None:
        """`column` has the manifest's labels. None says that they are masks."""
        if not root.is_dir():
            raise InputError(f"{root}: there is no such folder. Check --studies.")
        self.root = root
        self.manifest = manifest
        self.patient_from = patient_from
        self.cache_dir = cache_dir
        self.column = column
        self._offered: dict[str, str] = {}
        self.scan()

    def scan(self) -> None:
        listed = self._listed()
        known = {file.resolve() for record in listed for file in (record.path, record.mask) if file}
        # A manifest may name a file once, and links give it several names.
        files: dict[Path, Record] = {}
        for record in sorted(list_folder(self.root).records, key=lambda record: record.path.is_symlink()):
            files.setdefault(record.path.resolve(), record)
        found = [record for file, record in files.items() if file not in known]
        inputs = Inputs(self.root, (*listed, *filter(self._inside, found)))
        self.cases = identify(inputs, self.cache_dir, self.patient_from)
        self.served = {image_id(case): case for case in self.cases if case.digest and self._inside(case)}
        self.left_out = len(listed) + len(found) - len(self.served)
        self.scanned = time.monotonic()

    def scan_if_stale(self) -> None:
        if time.monotonic() - self.scanned > RESCAN_S:
            self.scan()

    def offer(self, case: Case) -> None:
        """From now on its ID means this clip, even if files are renamed while a client has it open."""
        if not _unchanged(case):
            raise InputError("it has just been moved or changed.")
        self.volume(case)
        self._offered[image_id(case)] = case.content

    def get(self, name: object) -> Case:
        name, case = str(name), self._find(str(name))
        if case is None and name not in self._offered:
            self.scan_if_stale()
        elif case is None or not _unchanged(case):
            self.scan()
        if case := self._find(name):
            return case
        if name in self._offered:
            raise InputError(
                f"'{name}' has been removed or replaced since it was opened. Put it back in the studies "
                "folder, under any name, and try again."
            )
        raise InputError(
            f"'{name}' is not a readable clip in the studies folder. Put it there, and use Next Sample."
        )

    def volume(self, case: Case) -> Path:
        """The grey frames as NIfTI. Viewers fail on video and on much DICOM, or open it as colour."""
        file = self.cache_dir / "volumes" / f"{case.digest}.nii.gz"
        if not file.exists():
            write_volume(file, load_b_mode(case.path))
        file.touch()
        for old in sorted(file.parent.glob("*.nii.gz"), key=lambda f: -f.stat().st_mtime_ns)[KEPT_VOLUMES:]:
            old.unlink()
        return file

    def geometry(self, case: Case) -> Clip:
        """The shape and grid of what is served, with no pixels."""
        with self.volume(case).open("rb") as stream:
            volume = open_nifti(stream)
        return Clip(np.broadcast_to(np.uint8(0), volume.size[::-1]), grid=volume.grid or Grid())

    def _find(self, name: str) -> Case | None:
        named, content = self.served.get(name), self._offered.get(name)
        if content is None or (named and named.content == content):
            return named
        return next((case for case in self.served.values() if case.content == content), None)

    def _listed(self) -> list[Record]:
        sheet = self.manifest or self.root / MANIFEST
        if not (self.manifest or sheet.exists()):
            return []
        return read_manifest(sheet, self.root, label_column=self.column or "label", masks=self.column is None)

    def _inside(self, record: Record) -> bool:
        return record.path.resolve().is_relative_to(self.root.resolve())


def _unchanged(case: Case) -> bool:
    return case.path.exists() and digest(file_stamp(case.path)) == case.stamp


def image_id(case: Case) -> str:
    """JSON cannot carry the bytes of a file name that is not UTF-8."""
    return case.image.encode(errors="backslashreplace").decode()
