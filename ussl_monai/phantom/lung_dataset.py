"""A folder of simulated lung clips with its manifest."""

import csv
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ussl_monai.phantom.dicom import write_dicom
from ussl_monai.phantom.lung import simulate_lung
from ussl_monai.phantom.lung_sites import SITES, find_site

_ABSENT_SHARE = 1 / 3
_LONG_SHARE = 0.15
# Python runs between the array operations, so more threads would only queue for the interpreter.
_THREADS = 2


@dataclass(frozen=True)
class _Recording:
    image: str
    patient: str
    site: str
    sliding: bool
    labelled: bool
    seconds: float
    seed: int
    anatomy_seed: int


def write_lung_dataset(
    folder: Path,
    *,
    patients: int,
    unlabelled_patients: int = 0,
    clips_per_patient: int = 2,
    seed: int = 0,
    sites: Sequence[str] = SITES,
) -> Path:
    """Write `clips/*.dcm` and `manifest.csv` under `folder`, and return the manifest's path.

    A third of the clips have no sliding. Patients take the sites in turn. Files of the same names are
    replaced, and the manifest is written last.

    Args:
        patients: How many have labels.
        unlabelled_patients: How many more have blank labels. They leave the others' clips as they are.
    """
    if min(patients, unlabelled_patients) < 0 or patients + unlabelled_patients < 1 or clips_per_patient < 1:
        raise ValueError(
            "A phantom data set needs at least one patient, one clip for each, and no negative count; got "
            f"{patients=}, {unlabelled_patients=}, {clips_per_patient=}."
        )
    if not sites or isinstance(sites, str):
        raise ValueError(f"sites must be a list of one or more of {', '.join(SITES)}; got {sites!r}.")
    for site in sites:
        find_site(site)

    recordings = [
        *_plan(range(patients), clips_per_patient, seed, sites, labelled=True),
        *_plan(
            range(patients, patients + unlabelled_patients), clips_per_patient, seed, sites, labelled=False
        ),
    ]
    (folder / "clips").mkdir(parents=True, exist_ok=True)
    manifest = folder / "manifest.csv"
    # If this run is cut short, an earlier manifest would give its labels to the new clips.
    manifest.unlink(missing_ok=True)
    with ThreadPoolExecutor(_THREADS) as pool:
        written = pool.map(partial(_record, folder), recordings)
        for _ in tqdm(written, desc="Simulating lung clips", total=len(recordings), unit="clip"):
            pass

    with manifest.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(("image", "label", "patient", "site"))
        for recording in recordings:
            label = ("present" if recording.sliding else "absent") if recording.labelled else ""
            writer.writerow((recording.image, label, recording.patient, recording.site))
    return manifest


def _plan(
    numbers: range, clips_per_patient: int, seed: int, sites: Sequence[str], *, labelled: bool
) -> Iterator[_Recording]:
    clips = len(numbers) * clips_per_patient
    order = np.random.default_rng((seed, 0, labelled)).permutation(clips)
    sliding = (order >= round(_ABSENT_SHARE * clips)).reshape(-1, clips_per_patient)
    for number, labels in zip(numbers, sliding, strict=True):
        rng = np.random.default_rng((seed, 1, number))
        patient, anatomy_seed = f"lung{seed}-{number:04d}", int(rng.integers(2**63))
        for index, label in enumerate(labels):
            yield _Recording(
                image=f"clips/{patient}_{index}.dcm",
                patient=patient,
                site=sites[number % len(sites)],
                sliding=bool(label),
                labelled=labelled,
                seconds=(6 if rng.uniform() < _LONG_SHARE else 3) + rng.uniform(0.1, 0.4),
                seed=int(rng.integers(2**63)),
                anatomy_seed=anatomy_seed,
            )


def _record(folder: Path, recording: _Recording) -> None:
    phantom = simulate_lung(
        recording.seed,
        sliding=recording.sliding,
        site=recording.site,
        seconds=recording.seconds,
        anatomy_seed=recording.anatomy_seed,
    )
    write_dicom(
        folder / recording.image,
        phantom.clip,
        region=phantom.region,
        patient=recording.patient,
        site=recording.site,
        quality=find_site(recording.site).jpeg_quality,
    )
