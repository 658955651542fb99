"""The probe's path over a wrist: it lies along the forearm and slides across it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ussl_monai.phantom.probe import Probe

# Ranges in mm: muscle and tendon over the metaphysis, and the growth plate's place from the probe's middle.
_VIEWS = {
    "dorsal": ((3.0, 6.0), (0.0, 10.0)),
    "proximal dorsal": ((3.0, 6.0), (14.0, 26.0)),
    "radial": ((2.5, 4.5), (0.0, 10.0)),
    "volar": ((6.0, 10.0), (0.0, 10.0)),
    "proximal volar": ((6.0, 10.0), (14.0, 26.0)),
}
_WAVES = 6


@dataclass(frozen=True)
class Sweep:
    """Where each beam of each frame meets the skin.

    Attributes:
        along_mm: (1, beams) towards the hand, from the end of the metaphysis.
        across: (T, 1) from the bone's axis, in half-widths of its shaft.
        cover_mm: Muscle and tendon between the fat and the metaphysis.
        lean_mm: (T, beams) depth that the hand's tilt and pressure add.
    """

    view: str
    along_mm: NDArray
    across: NDArray
    cover_mm: float
    lean_mm: NDArray

    def ripple(self, rng: np.random.Generator, length_mm: float) -> NDArray:
        """(T, beams) smooth noise of about unit variance, with features about this long."""
        along, across, phase = rng.standard_normal((3, _WAVES, 1, 1))
        angle = along * self.along_mm / length_mm + 1.2 * across * self.across + 10 * phase
        return np.sqrt(2 / _WAVES) * np.cos(angle.astype(np.float32)).sum(axis=0)


def draw_sweep(rng: np.random.Generator, probe: Probe, frames: int) -> Sweep:
    """A path that leaves the bone at one end or both."""
    view = list(_VIEWS)[rng.integers(len(_VIEWS))]
    cover_mm, plate_mm = (rng.uniform(*limits) for limits in _VIEWS[view])
    face_mm = probe.beams_mm[None]
    hand_side = rng.choice((1, -1), p=(0.7, 0.3))

    start = -rng.uniform(1.5, 1.7) if rng.uniform() < 0.5 else -rng.uniform(0.3, 0.8)
    time = np.linspace(0, 1, frames)[:, None]
    progress = time + rng.uniform(-0.04, 0.04) * np.sin(2 * np.pi * time)
    across = start + (rng.uniform(1.5, 1.7) - start) * progress
    if rng.uniform() < 0.5:
        across = -across[::-1]

    rocking, pressing = np.sin(rng.uniform(3, 8, (2, 1, 1)) * time + rng.uniform(0, 2 * np.pi, (2, 1, 1)))
    lean_mm = (rng.uniform(-0.08, 0.08) + 0.025 * rocking) * face_mm + 0.4 * pressing
    return Sweep(view, hand_side * face_mm - plate_mm, across, cover_mm, lean_mm)
