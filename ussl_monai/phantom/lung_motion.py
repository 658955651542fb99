"""Breathing, heartbeat and the operator's hand. This is the only place where the label has an effect."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ussl_monai.phantom import lung_difficulty as difficulty


@dataclass(frozen=True)
class Motion:
    """Displacements in mm since the first frame, each (T,).

    Attributes:
        shift: Of the chest wall and all below it, sideways.
        swell: Of the pleura, downwards; the skin stays on the probe.
        slide: Of the lung, sideways along the wall.
    """

    shift: NDArray[np.float64]
    swell: NDArray[np.float64]
    slide: NDArray[np.float64]


def draw_motion(rng: np.random.Generator, times_s: NDArray[np.float64], *, sliding: bool) -> Motion:
    """Both classes make the same draws, so they differ in `slide` alone."""
    breath, beat = _breath(rng, times_s), _heartbeat(rng, times_s)
    drift_mm = _log_uniform(rng, difficulty.DRIFT_MM)
    # One direction for wall and lung: opposed, they could cancel and leave a sliding lung still on screen.
    stroke = rng.choice((-1, 1)) * breath
    shift = _log_uniform(rng, difficulty.WALL_SHIFT_MM) * stroke + drift_mm * _wander(rng, times_s)
    swell = _log_uniform(rng, difficulty.WALL_SWELL_MM) * breath + 0.2 * drift_mm * _wander(rng, times_s)
    swell += rng.uniform(0, 0.05) * beat
    slide = (
        _log_uniform(rng, difficulty.SLIDE_MM) * stroke + _log_uniform(rng, difficulty.LUNG_PULSE_MM) * beat
    )
    return Motion(shift - shift[0], swell - swell[0], (slide - slide[0]) * sliding)


def _log_uniform(rng: np.random.Generator, bounds: tuple[float, float]) -> float:
    return float(np.exp(rng.uniform(*np.log(bounds))))


def _breath(rng: np.random.Generator, times_s: NDArray[np.float64]) -> NDArray[np.float64]:
    """Inflation from 0 to about 1: in, out, then a pause. Any 3 s hold most of a breath."""
    cycles = rng.uniform(15, 30) / 60 * times_s + rng.uniform() + 0.03 * _wander(rng, times_s)
    active = 1 - rng.uniform(0.05, 0.3)
    angle = np.interp(cycles % 1, (0, rng.uniform(0.35, 0.5) * active, active), (0, np.pi, 2 * np.pi))
    return (1 - np.cos(angle)) / 2 * (1 + 0.08 * _wander(rng, times_s / 3))


def _heartbeat(rng: np.random.Generator, times_s: NDArray[np.float64]) -> NDArray[np.float64]:
    """A short push from 0 to 1 at each beat."""
    cycles = rng.uniform(55, 110) / 60 * times_s + rng.uniform()
    return np.sin(np.pi * cycles) ** 4


def _wander(rng: np.random.Generator, times_s: NDArray[np.float64]) -> NDArray[np.float64]:
    """Smooth and irregular, with a root mean square of 1; the slow waves are the large ones."""
    hertz = np.array([0.08, 0.2, 0.45, 1.0]) * rng.uniform(0.7, 1.4, 4)
    sizes = np.array([1, 0.7, 0.35, 0.12])
    waves = np.sin(2 * np.pi * (times_s[:, None] * hertz + rng.uniform(size=4)))
    return (waves * sizes).sum(axis=1) / np.sqrt((sizes**2).sum() / 2)
