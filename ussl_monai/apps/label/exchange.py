"""A proposal on its way out, and a label on its way in. Each is kept before the client hears of it."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ussl_monai.apps.label.project import Project
from ussl_monai.apps.label.store import Proposal
from ussl_monai.apps.label.volumes import digest_frames, read_upload, write_nrrd
from ussl_monai.data import Case
from ussl_monai.io import Clip, InputError, write_mask
from ussl_monai.io.atomic import replacing, wait_for_disk
from ussl_monai.io.digest import digest
from ussl_monai.reports.tables import describe_task


def propose(project: Project, case: Case, output: Path) -> dict[str, Any]:
    """Write the model's segments to `output`. Returns what else it says."""
    if case.content in project.test_clips():
        raise InputError(f"{case.image} is for the test set, and gets no proposal. Label it unaided.")
    model, clip = project.model.get(), project.studies.geometry(case)
    classes, facts = project.kind.propose(model, case, clip)
    frames = digest_frames(classes)
    # Written each time, since another export of the same pixels may have another geometry.
    write_nrrd(kept := project.store.folder(case) / f"proposal-{digest(frames)[:12]}.nrrd", classes, clip)
    project.store.add_proposal(case, Proposal(kept.name, model.stored.digest, frames))
    if output.suffix == ".nrrd":
        shutil.copyfile(kept, output)
    else:
        _write(output, classes, clip)
    task = describe_task(project.model.task.name, phantom=model.stored.card.phantom)
    return facts | {"task": task, "model": model.stored.digest[:12]}


def recall(project: Project, case: Case, output: Path) -> dict[str, Any]:
    """Write the saved label, if any, to `output`, with none of the model's guesses."""
    clip = project.studies.geometry(case)
    classes = project.kind.saved(project.store.labelled(case), clip)
    _write(output, classes, clip)
    project.store.opened(case, digest_frames(classes) if classes.any() else ())
    return {}


def submit(project: Project, case: Case, file: Path, params: Mapping[str, Any]) -> str:
    """Check and store a label. Returns what to tell the user."""
    store, clip = project.store, project.studies.geometry(case)
    history = store.history(case)
    upload = read_upload(file, params.get("label_info") or [], project.kind.segments, clip, case.image)
    mask, label, message = project.kind.accept(upload, store.labelled(case), clip, history)
    now = datetime.now(UTC)
    stem = f"{len(history.labels) + 1}-{now:%Y%m%dT%H%M%S}"
    label = replace(
        label,
        mask=f"label-{stem}.nii.gz",
        upload=f"upload-{stem}{''.join(file.suffixes[-2:])}",
        assisted=bool(history.proposals),
        saved=now.isoformat(timespec="seconds"),
        client=params.get("client_id"),
    )
    with replacing(store.folder(case) / label.upload, durable=True) as scratch:
        shutil.copyfile(file, scratch)
    write_mask(store.folder(case) / label.mask, mask, clip)
    # The record must not reach the disk before the mask that it names.
    wait_for_disk(store.folder(case) / label.mask)
    store.add_label(case, label, digest_frames(upload.classes))
    if label.assisted and case.content in project.test_clips():
        message += " This is a test patient and the model proposed a label, so yours is kept but not used."
    return message


def _write(file: Path, classes: NDArray[np.uint8], clip: Clip) -> None:
    (write_nrrd if file.suffix == ".nrrd" else write_mask)(file, classes, clip)
