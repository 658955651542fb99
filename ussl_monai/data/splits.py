"""Patient-wise splits that stay the same from run to run."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from ussl_monai.data.cases import HOW_TO_STATE_PATIENTS, Case
from ussl_monai.data.links import adopt_copies, linked_patients, refuse_parted_copies, stated_splits
from ussl_monai.data.manifest import Record
from ussl_monai.io import InputError
from ussl_monai.io.atomic import write_json
from ussl_monai.io.digest import digest
from ussl_monai.io.versioned import read_versioned

FORMAT_VERSION = 1
SHARES = {"train": 0.70, "val": 0.15, "test": 0.15}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Splits:
    """Every case of a run, each with its split. That is None for a case that has been given none."""

    cases: tuple[Case, ...]

    def of(self, split: str, *, labelled: bool = False) -> list[Case]:
        return [c for c in self.cases if split in ("all", c.split) and (c.label or not labelled)]


class Assignment:
    """A bundle's append-only record of each patient's split. A manifest's `split` column wins over it.

    It also records whose each clip and DICOM PatientID is, so that a person keeps their split when
    files are renamed or a manifest gives them another ID. Patients who share a clip are dealt as one.
    """

    def __init__(self, site_dir: str | Path) -> None:
        self.file = Path(site_dir) / "splits.json"
        self._load()

    def for_pretraining(self, cases: Sequence[Case], *, reserve: bool = True) -> Splits:
        """Unlabelled patients join training for good. With no labels at all, a share is kept for later."""
        with self._updating():
            cases = self._known(cases)
            strata = stratify(cases)
            if not strata and reserve:
                strata = {case.patient: "" for case in cases if case.patient}
            self._deal(cases, strata)
            splits = self._settle(cases, otherwise="train")
        if unknown := sum(case.patient is None for case in splits.of("train")):
            logger.warning(
                "The patient of %d clips is unknown, so none of them is reserved: a model that starts from "
                "these weights cannot be validated or tested on their patients. %s",
                unknown,
                HOW_TO_STATE_PATIENTS,
            )
        return splits

    def for_training(
        self, cases: Sequence[Case], *, check: Callable[[Splits], object] = lambda splits: None
    ) -> Splits:
        """Nothing is recorded if `check` refuses the splits by raising."""
        with self._updating():
            cases = self._known(cases)
            # A damaged file cannot name its patient. In training it will be reported for what it is.
            cases = [c if c.digest or c.patient or c.split else replace(c, split="train") for c in cases]
            if unknown := [case.image for case in cases if case.label and case.digest and not case.patient]:
                raise InputError(
                    f"Cannot tell the patient of {len(unknown)} labelled clips, such as {unknown[0]}, "
                    f"and so cannot keep each patient in one split. {HOW_TO_STATE_PATIENTS}"
                )
            self._deal(cases, stratify(cases))
            splits = self._settle(cases, otherwise=None)
            check(splits)
        return splits

    def for_evaluation(self, cases: Sequence[Case]) -> Splits:
        """Assigns nobody: a patient whom the bundle has not met is in no split."""
        return Splits(tuple(self._known(cases)))

    def _load(self) -> None:
        empty: dict[str, Any] = {"patients": {}, "marks": {}}
        stored = read_versioned(self.file, FORMAT_VERSION) if self.file.exists() else empty
        self.patients: dict[str, str] = stored["patients"]
        self.marks: dict[str, str] = stored["marks"]

    @contextmanager
    def _updating(self) -> Iterator[None]:
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.file.with_suffix(".lock")):
            self._load()
            before = dict(self.patients), dict(self.marks)
            yield
            if (self.patients, self.marks) != before:
                record = {"format_version": FORMAT_VERSION, "patients": self.patients, "marks": self.marks}
                write_json(self.file, record)

    def _known(self, cases: Sequence[Case]) -> list[Case]:
        """The cases with whatever the manifest and the record already say of patient and split."""
        cases = [
            replace(case, patient=self._owner(case) or case.patient) if case.patient == case.alias else case
            for case in cases
        ]
        cases = adopt_copies(cases)
        stated = stated_splits(cases)
        splits = self._inherited(cases, stated) | self.patients | stated
        for patient, kin in linked_patients(cases).items():
            if patient not in splits and (placed := [splits[other] for other in kin if other in splits]):
                splits[patient] = placed[0]
        return [replace(case, split=splits.get(case.patient)) if case.patient else case for case in cases]

    def _owner(self, case: Case) -> str | None:
        return next((self.marks[mark] for mark in case.marks if mark in self.marks), None)

    def _inherited(self, cases: Sequence[Case], stated: dict[str, str]) -> dict[str, str]:
        """The splits of new patients who are on record under another ID."""
        heirs = defaultdict(set)
        for case in cases:
            if case.patient and (owner := self._owner(case)):
                heirs[owner].add(case.patient)
        inherited: dict[str, str] = {}
        # An ID whose clips now belong to several patients was a placeholder, and binds none of them.
        for owner, (patient, *others) in heirs.items():
            if others or patient in stated or patient in self.patients:
                continue
            if inherited.setdefault(patient, self.patients[owner]) != self.patients[owner]:
                raise InputError(
                    f"The clips of patient '{patient}' are on record under other IDs, in different splits. "
                    "Give the manifest a split column, or start a new bundle with ussl init."
                )
        return inherited

    def _deal(self, cases: Sequence[Case], strata: dict[str, str]) -> None:
        """Give each new patient in `strata` to the split furthest below its share of their stratum."""
        placed = {case.patient: case.split for case in cases if case.split}
        counts = Counter((strata[patient], split) for patient, split in placed.items() if patient in strata)
        linked, dealt = linked_patients(cases), set[str]()
        for patient in sorted(strata.keys() - placed.keys(), key=digest):
            if patient in dealt:
                continue
            fullness = {split: counts[strata[patient], split] / share for split, share in SHARES.items()}
            split = min(fullness, key=fullness.__getitem__)
            for member in linked.get(patient, [patient]):
                self.patients[member] = split
                dealt.add(member)
                if member in strata:
                    counts[strata[member], split] += 1

    def _settle(self, cases: Sequence[Case], otherwise: str | None) -> Splits:
        settled = [replace(c, split=c.split or self.patients.get(c.patient or "", otherwise)) for c in cases]
        refuse_parted_copies(settled)
        for case in settled:
            if case.digest and case.patient and case.split:
                self.patients.setdefault(case.patient, case.split)
                for mark in case.marks:
                    self.marks.setdefault(mark, case.patient)
        return Splits(tuple(settled))


def stratify(cases: Sequence[Record]) -> dict[str, str]:
    """Each labelled patient's rarest label, so that the scarce class is spread over the splits."""
    labels, counts = defaultdict(set), Counter[str]()
    for case in cases:
        if case.patient and case.label:
            label = "mask" if case.mask or case.empty_frames else case.label.casefold()
            labels[case.patient].add(label)
            counts[label] += 1
    return {patient: min(own, key=lambda label: (counts[label], label)) for patient, own in labels.items()}
