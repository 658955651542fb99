"""What must stay in one split: a patient's clips, and the copies of a clip."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ussl_monai.data.cases import Case
from ussl_monai.io import InputError
from ussl_monai.io.problems import Problem, report


def find_copies(cases: Sequence[Case]) -> list[list[Case]]:
    """The groups of cases that are the same clip."""
    groups = defaultdict(list)
    for case in cases:
        groups[case.content].append(case)
    return [group for content, group in groups.items() if content and len(group) > 1]


def adopt_copies(cases: Sequence[Case]) -> list[Case]:
    """A clip of no known patient takes that of a copy."""
    owners = {case.content: case.patient for case in reversed(cases) if case.digest and case.patient}
    return [case if case.patient else replace(case, patient=owners.get(case.content)) for case in cases]


def linked_patients(cases: Sequence[Case]) -> dict[str, list[str]]:
    """For each patient who shares a clip, all whom shared clips join them to, themselves included."""
    linked: dict[str, list[str]] = {}
    for copies in find_copies(cases):
        joined = sorted({kin for c in copies if c.patient for kin in linked.get(c.patient, [c.patient])})
        linked |= dict.fromkeys(joined, joined)
    return linked


def stated_splits(cases: Sequence[Case]) -> dict[str, str]:
    """By patient. The manifest reader checks them too, but cannot see patients that come from DICOM."""
    stated = defaultdict(list)
    for case in cases:
        if case.patient and case.split:
            stated[case.patient].append(case)
    problems = [
        (_rows(own), f"patient '{patient}' is in {' and '.join(splits)}. Choose one split.")
        for patient, own in stated.items()
        if len(splits := sorted({str(case.split) for case in own})) > 1
    ]
    if problems:
        raise InputError(report("The manifest", problems + _parted(cases)))
    return {patient: str(own[0].split) for patient, own in stated.items()}


def refuse_parted_copies(cases: Sequence[Case]) -> None:
    if problems := _parted(cases):
        raise InputError(report("The splits", problems))


def _parted(cases: Sequence[Case]) -> list[Problem]:
    problems = []
    for copies in find_copies([case for case in cases if case.split]):
        if len({case.split for case in copies}) > 1:
            names = " and ".join(f"'{case.image}' ({case.split})" for case in copies)
            problems.append(
                (_rows(copies), f"{names} are the same clip. Remove one, or put them in one split.")
            )
    return problems


def _rows(cases: Sequence[Case]) -> list[int]:
    return [case.row for case in cases if case.row]
