"""Training on a share of the labels (section 3.3.4)."""

from collections import defaultdict
from collections.abc import Sequence

from ussl_monai.data.prepare import PreparedClip
from ussl_monai.data.splits import stratify
from ussl_monai.io.digest import digest


def take_fraction(clips: Sequence[PreparedClip], fraction: float, seed: int) -> list[PreparedClip]:
    """The clips of a share of the patients, with both classes among them. Smaller shares nest in larger ones.

    Unusable clips take no part in the choice, and all stay in the list so that they are reported.
    """
    by_stratum = defaultdict(list)
    for patient, stratum in stratify([clip.record for clip in clips if clip.usable]).items():
        by_stratum[stratum].append(patient)
    kept: set[str] = set()
    for patients in by_stratum.values():
        patients.sort(key=lambda patient: digest(seed, patient))
        kept.update(patients[: max(1, round(fraction * len(patients)))])
    return [clip for clip in clips if clip.record.patient in kept or not clip.usable]
