"""The manifest's labels and the server's, split by patient, as a manifest for the bundle's own stages."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from ussl_monai.apps.label.frames import list_frames
from ussl_monai.apps.label.project import Project
from ussl_monai.data import Assignment, Case, Exposure, Splits, Task
from ussl_monai.data.links import linked_patients
from ussl_monai.data.splits import stratify
from ussl_monai.io import InputError
from ussl_monai.io.digest import digest
from ussl_monai.io.spreadsheet import write_table

VALIDATION_SHARE = 0.2


def split_labels(project: Project, check: Callable[[Splits], object] = lambda splits: None) -> Splits:
    """Every case with its best label. New patients' splits are recorded, unless `check` raises.

    Labels made here are of clips chosen for being hard, and start from the model's guess, so they would
    bias a test set. Their patients are dealt to training and validation only, and a test patient's
    label is used only if nothing was proposed before it.
    """
    project.studies.scan()
    cases, taken = [], set[str]()
    for case in project.cases():
        if project.store.label(case) and case.content not in taken:
            taken.add(case.content)
            case = project.store.labelled(case, unaided=case.split == "test")
        elif project.store.label(case, unaided=case.split == "test"):
            case = replace(case, label=None, mask=None, empty_frames=())  # A copy, whose label is overruled.
        cases.append(case)
    dealt = _deal(project, cases, {case.patient for case in cases if case.content in taken})
    cases = [replace(case, split=case.split or dealt.get(case.patient)) for case in cases]
    return Assignment(project.site).for_training(cases, check=check)


def _deal(project: Project, cases: Sequence[Case], patients: set[str | None]) -> dict[str | None, str]:
    """Class by class: the first to training, the second to validation, and then one in five."""
    strata = stratify(
        [replace(c, label=c.label and project.kind.stratum(c), mask=None, empty_frames=()) for c in cases]
    )
    placed = {case.patient: case.split for case in cases if case.split}
    counts = Counter((strata.get(str(patient)), split) for patient, split in placed.items())
    as_validation = Splits(tuple(replace(case, split=case.split or "val") for case in cases))
    met = {
        case.patient
        for weights in (project.model.file, project.model.file.with_name("pretrained.pt"))
        if weights.exists()
        for case in _exposure(project, weights).seen(as_validation, "val")
    }
    dealt: dict[str | None, str] = {}
    linked = linked_patients(cases)
    for patient in sorted(
        (patients & strata.keys()) - placed.keys(), key=lambda p: (p not in met, digest(p))
    ):
        if patient and patient not in dealt:
            kin, stratum = linked.get(patient, [patient]), strata[patient]
            train, val = counts[stratum, "train"], counts[stratum, "val"]
            split = "val" if val < VALIDATION_SHARE * (train + val) and met.isdisjoint(kin) else "train"
            dealt |= dict.fromkeys(kin, split)
            counts[stratum, split] += 1
    return dealt


def require_enough(project: Project, splits: Splits) -> None:
    patients = defaultdict(set)
    for case in splits.of("all", labelled=True):
        patients[case.split, project.kind.stratum(case)].add(case.patient)
    for split, name in (("train", "training"), ("val", "validation")):
        for stratum in project.kind.strata:
            if not patients[split, stratum]:
                which = f"a clip labelled '{stratum}'" if len(project.kind.strata) > 1 else "a painted frame"
                raise InputError(
                    f"Too few patients to train: no {name} patient has {which}. "
                    "Label another patient: a model is checked on patients that it has not learnt from."
                )


def missing_labels(project: Project, splits: Splits) -> int | None:
    """How many labelled clips the live model has learnt from that are not here. None if it has no record."""
    sightings = _exposure(project, project.model.file).sightings
    if not sightings:
        return None
    # Only a run with labels also validates.
    learnt = {clip for run, then in pairwise(sightings) if then.split == "val" for clip in run.clips}
    return len(learnt - {case.digest for case in splits.of("train", labelled=True)})


def write_manifest(project: Project, splits: Splits, file: Path) -> None:
    """Its paths start at the studies folder."""
    task, column, rows = project.kind.task, project.studies.column, []
    # Labels that are stored by name go out in the manifest's own coding.
    coding = {}
    if isinstance(task, Task):
        coding = dict(zip(task.class_names, (task.negative, task.positive), strict=True))
    for case in splits.cases:
        own: list[object] = [coding.get(str(case.label), case.label), *(case.pleura_x or (None, None))]
        if column is None:
            own = [case.mask and str(case.mask), list_frames(case.empty_frames)]
        rows.append([case.image, case.patient, case.split, case.site, case.fps, *own])
    last = [column, "pleura_x0", "pleura_x1"] if column else ["label", "empty_frames"]
    write_table(file, ["image", "patient", "split", "site", "fps", *last], rows)


def export_labels(project: Project, file: Path) -> str:
    if file.exists():
        raise InputError(f"{file} exists, and was not changed. Name a new file.")
    if file.suffix.lower() != ".csv":
        raise InputError(f"{file}: the manifest is written as CSV. End the name in .csv.")
    splits = split_labels(project)
    write_manifest(project, splits, file)
    lines = [
        f"Wrote {len(splits.of('all', labelled=True))} labelled clips of {len(splits.cases)}. Use it with "
        f"--dataset_dir {project.studies.root} --manifest {file.absolute()}"
    ]
    return "\n".join([*lines, *project.warnings()])


def _exposure(project: Project, weights: Path) -> Exposure:
    return Exposure.read(project.studies.root, project.site, weights)
