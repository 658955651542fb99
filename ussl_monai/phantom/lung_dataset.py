"""A folder of simulated lung clips with its manifest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ussl_monai.phantom.dataset import check_counts, record_all, write_manifest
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

    @property
    def label(self) -> str:
        return ("present" if self.sliding else "absent") if self.labelled else ""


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
    check_counts(patients, unlabelled_patients, clips_per_patient, unit="clip")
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
    record_all(folder, _record, recordings, organ="lung", unit="clip", threads=_THREADS)
    rows = ((r.image, r.label, r.patient, r.site) for r in recordings)
    return write_manifest(folder, ("image", "label", "patient", "site"), rows)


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
