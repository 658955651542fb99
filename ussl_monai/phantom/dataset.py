"""What the writers of phantom data sets share."""

import csv
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tqdm import tqdm

_MANIFEST = "manifest.csv"


def check_counts(patients: int, unlabelled_patients: int, per_patient: int, *, unit: str) -> None:
    """Refuse an empty data set. `unit` is what the caller calls one recording."""
    if min(patients, unlabelled_patients) < 0 or patients + unlabelled_patients < 1 or per_patient < 1:
        raise ValueError(
            f"A phantom data set needs at least one patient, one {unit} for each, and no negative count; got "
            f"{patients=}, {unlabelled_patients=}, {unit}s_per_patient={per_patient}."
        )


def record_all[Recording, Result](
    folder: Path,
    record: Callable[[Path, Recording], Result],
    recordings: Sequence[Recording],
    *,
    organ: str,
    unit: str,
    threads: int,
) -> list[Result]:
    """Remove the folder's manifest, then call `record(folder, recording)` for each, with a progress bar."""
    # If this run is cut short, an earlier manifest would give its labels to the new clips.
    (folder / _MANIFEST).unlink(missing_ok=True)
    with ThreadPoolExecutor(threads) as pool:
        results = pool.map(partial(record, folder), recordings)
        return list(tqdm(results, desc=f"Simulating {organ} {unit}s", total=len(recordings), unit=unit))


def write_manifest(folder: Path, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> Path:
    manifest = folder / _MANIFEST
    with manifest.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows((columns, *rows))
    return manifest
