"""Training on a share of the labels."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ussl_monai.data.frames import PreparedSweep
from ussl_monai.data.mmodes import PreparedClip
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


def take_frames(sweeps: Sequence[PreparedSweep], fraction: float, seed: int) -> list[PreparedSweep]:
    """A share of the labelled frames, spread evenly over patients. Smaller shares nest in larger ones."""
    frames = [(index, frame) for index, sweep in enumerate(sweeps) for frame in sweep.frames]
    frames.sort(key=lambda item: digest(seed, sweeps[item[0]].record.image, item[1]))
    turns = defaultdict(itertools.count)  # type: ignore[var-annotated]
    # Everyone's first frame comes before anyone's second.
    frames.sort(key=lambda item: next(turns[sweeps[item[0]].record.patient]))
    kept = set(frames[: max(1, round(fraction * len(frames)))])
    chosen = [
        replace(sweep, frames=tuple(frame for frame in sweep.frames if (index, frame) in kept))
        for index, sweep in enumerate(sweeps)
    ]
    return [sweep for sweep in chosen if sweep.frames or sweep.reason]
