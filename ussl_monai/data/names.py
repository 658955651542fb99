"""What a site calls its patients and files. The record stays there, and tells sharing what to look for."""

from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

from ussl_monai.data import exposure
from ussl_monai.data.cases import Case
from ussl_monai.data.splits import Assignment
from ussl_monai.io.atomic import write_json
from ussl_monai.io.digest import digest
from ussl_monai.io.errors import reading
from ussl_monai.io.versioned import read_versioned

FORMAT_VERSION = 1


def note_names(site_dir: str | Path, root: Path, cases: Sequence[Case]) -> None:
    names = sorted({str(root), *(name for case in cases for name in _names(case) if name)})
    file = Path(site_dir) / "names" / f"{digest(names)[:16]}.json"
    if not file.exists():
        write_json(file, {"format_version": FORMAT_VERSION, "names": names})


def _names(case: Case) -> Iterator[str | None]:
    yield from (case.patient, case.alias, case.digest, case.pixels)
    for file in filter(None, (case.image, case.mask)):
        path = PurePath(str(file))
        yield path.name
        # With no digit, a stem is more likely a word such as `radius`, which a task may well use too.
        stem = path.name.partition(".")[0]
        yield stem if any(map(str.isdigit, stem)) else None


def known_names(site_dir: Path) -> set[str]:
    """Every patient ID, file name, digest and data folder in a bundle's records."""
    assignment = Assignment(site_dir)
    names = {*assignment.patients, *(mark.removeprefix("PatientID ") for mark in assignment.marks)}
    for file in (*site_dir.glob("names/[!.]*.json"), *site_dir.glob("seen/[!.]*.json")):
        version = FORMAT_VERSION if file.parent.name == "names" else exposure.FORMAT_VERSION
        with reading(file):
            stored = read_versioned(file, version)
            names.update(stored.get("names", ()))
            for sighting in stored.get("sightings", ()):
                names.update(
                    [sighting["root"], *sighting["patients"], *sighting["clips"], *sighting["pixels"]]
                )
    return names
