"""Whose clip each input is, and which content it has under whatever name."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from tqdm import tqdm

from ussl_monai.data.inputs import Inputs
from ussl_monai.data.manifest import Record
from ussl_monai.data.notes import code_digest, read_note
from ussl_monai.io import InputError, read_header
from ussl_monai.io.atomic import write_json
from ussl_monai.io.digest import digest, digest_file, file_stamp
from ussl_monai.io.read import digest_pixels
from ussl_monai.io.threads import map_ahead

HOW_TO_STATE_PATIENTS = (
    "Add a patient column to the manifest, or give --patient_from: 'folder' (each clip's folder), "
    "'file' (every clip is another patient) or a regular expression on the path, such as 'patient_(\\d+)'."
)


@dataclass(frozen=True)
class Case(Record):
    """A record with the digest of its file's bytes, and its patient wherever anything tells.

    The digest is empty if not even the header can be read. `alias` is DICOM's PatientID, which ties
    a person's clips together when a manifest calls them something else. `stamp` changes if the file has
    changed since it was digested. `pixels` is the digest of a DICOM cine without its header.
    """

    digest: str = ""
    alias: str | None = None
    phantom: bool = False
    stamp: str = ""
    pixels: str | None = None

    @property
    def content(self) -> str:
        """Equal for copies of a clip."""
        return self.pixels or self.digest

    @property
    def contents(self) -> set[str]:
        """A copy shares one of these, even if an anonymiser has changed its header."""
        return {content for content in (self.digest, self.pixels) if content}

    @property
    def marks(self) -> list[str]:
        """What the case can be known by in another folder or manifest, the surer first."""
        return [mark for mark in (self.digest, self.pixels, self.alias and f"PatientID {self.alias}") if mark]


def identify(inputs: Inputs, cache_dir: str | Path, patient_from: str | None = None) -> list[Case]:
    """The patient comes from the manifest, else from DICOM's PatientID, else from the rule `patient_from`.

    Each file is read once; what it said is kept under `cache_dir` until the file changes.
    """
    records, notes = inputs.records, Path(cache_dir) / "files"
    found = map_ahead(lambda record: Case(**vars(record), **_survey(record.path, notes)), records)
    surveyed = list(tqdm(found, "Reading headers", len(records), leave=False, unit="clip", delay=2))
    names: defaultdict[str | None, set[str]] = defaultdict(set)
    for case in surveyed:
        if case.alias and case.patient:
            names[case.alias].add(case.patient)
    cases = []
    for case in surveyed:
        # An ID that several of the manifest's patients share is an anonymiser's placeholder.
        alias = case.alias if len(names[case.alias]) < 2 else None
        patient = case.patient or next(iter(names[alias]), alias) or _apply_rule(patient_from, case.image)
        cases.append(replace(case, patient=patient, alias=alias))
    return cases


def _survey(path: Path, folder: Path) -> dict[str, Any]:
    """The fields that a `Case` adds to a record."""
    try:
        stamp = digest(file_stamp(path))
        note = folder / f"{digest(stamp, code_digest())}.json"
        if known := read_note(note):
            return known
        header = read_header(path)
        facts = {
            "digest": digest_file(path),
            "alias": header.patient,
            "phantom": header.phantom,
            "stamp": stamp,
            "pixels": digest_pixels(path),
        }
    except InputError, OSError:
        # Decoding meets the same fault, and reports it with the other unreadable files.
        return {}
    write_json(note, facts)
    return facts


def _apply_rule(rule: str | None, image: str) -> str | None:
    if rule is None:
        return None
    if rule == "file":
        return image
    if rule == "folder":
        folder = PurePosixPath(image).parent
        return str(folder) if folder.name else None
    try:
        match = re.search(str(rule), image)
    except re.error as error:
        raise InputError(
            f"--patient_from '{rule}' is not folder, file or a regular expression: {error}."
        ) from error
    if match is None:
        raise InputError(f"--patient_from '{rule}' does not match '{image}'. {HOW_TO_STATE_PATIENTS}")
    return match[1] if match.re.groups else match[0]
