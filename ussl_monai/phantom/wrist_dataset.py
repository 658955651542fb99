"""A folder of simulated wrist sweeps with sparse masks and a manifest."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ussl_monai.io import write_mask
from ussl_monai.phantom.dataset import check_counts, record_all, write_manifest
from ussl_monai.phantom.dicom import write_dicom
from ussl_monai.phantom.wrist import simulate_wrist

_FRAMES = (30, 40)
_PAINTED_FRAMES = 4
_MOST_EMPTY_FRAMES = 3
# As in the wrist paper, only clear views are painted: those with this share of the sweep's largest mask.
_CLEAR_SHARE = 0.4
_THREADS = 2


@dataclass(frozen=True)
class _Recording:
    image: str
    label: str  # blank for an unlabelled patient
    patient: str
    frames: int
    seed: int
    anatomy_seed: int


def write_wrist_dataset(
    folder: Path, *, patients: int, unlabelled_patients: int = 0, sweeps_per_patient: int = 2, seed: int = 0
) -> Path:
    """Write `sweeps/*.dcm`, `masks/*.nii.gz` and `manifest.csv` under `folder`; return the manifest's path.

    A mask has four painted frames and is zero in the rest, bone or not. The manifest's `empty_frames` lists
    up to three frames free of bone, numbered from 1. Files of the same names are replaced, and the manifest
    is written last.

    Args:
        patients: How many have masks.
        unlabelled_patients: How many more have neither masks nor `empty_frames`. They leave the others'
            files as they are.
    """
    check_counts(patients, unlabelled_patients, sweeps_per_patient, unit="sweep")
    recordings = [
        recording
        for number in range(patients + unlabelled_patients)
        for recording in _plan(number, sweeps_per_patient, seed, labelled=number < patients)
    ]
    for name in ("sweeps", "masks"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    empty = record_all(folder, _record, recordings, organ="wrist", unit="sweep", threads=_THREADS)
    rows = ((r.image, r.label, r.patient, frames) for r, frames in zip(recordings, empty, strict=True))
    return write_manifest(folder, ("image", "label", "patient", "empty_frames"), rows)


def _plan(number: int, sweeps: int, seed: int, *, labelled: bool) -> Iterator[_Recording]:
    rng = np.random.default_rng((seed, number))
    patient, anatomy_seed = f"wrist{seed}-{number:04d}", int(rng.integers(2**63))
    for index in range(sweeps):
        yield _Recording(
            image=f"sweeps/{patient}_{index}.dcm",
            label=f"masks/{patient}_{index}.nii.gz" if labelled else "",
            patient=patient,
            frames=int(rng.integers(*_FRAMES, endpoint=True)),
            seed=int(rng.integers(2**63)),
            anatomy_seed=anatomy_seed,
        )


def _record(folder: Path, recording: _Recording) -> str:
    """Write a sweep and its mask, and return its `empty_frames`."""
    phantom = simulate_wrist(recording.seed, frames=recording.frames, anatomy_seed=recording.anatomy_seed)
    write_dicom(
        folder / recording.image,
        phantom.clip,
        region=phantom.region,
        patient=recording.patient,
        site="linear",
        quality=90,
    )
    if not recording.label:
        return ""
    rng = np.random.default_rng(recording.seed)
    areas = phantom.mask.sum(axis=(1, 2))
    painted = _spread(rng, areas >= _CLEAR_SHARE * areas.max(), _PAINTED_FRAMES)
    sparse = np.zeros_like(phantom.mask)
    sparse[painted] = phantom.mask[painted]
    write_mask(folder / recording.label, sparse, phantom.clip)
    empty = _spread(rng, phantom.bone_free, int(rng.integers(1, _MOST_EMPTY_FRAMES, endpoint=True)))
    return " ".join(str(frame + 1) for frame in empty)


def _spread(rng: np.random.Generator, eligible: NDArray[np.bool_], count: int) -> list[int]:
    """Up to `count` ascending frames, one from each equal run of the eligible ones."""
    return [int(rng.choice(run)) for run in np.array_split(np.flatnonzero(eligible), count) if run.size]
