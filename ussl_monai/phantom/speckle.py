"""From scatterers to grey levels. Fields are complex, held as (rows, columns, 2) for OpenCV."""

import cv2
import numpy as np
from numpy.typing import NDArray

Field = NDArray[np.float32]

# Long enough that neighbouring frames all but never take their noise from the same place.
_NOISE_POOL_FRAMES = 4
# Scanners darken the weak echoes, so that shadows look black.
_GREY_MAP = np.rint(255 * np.linspace(0, 1, 256) ** 1.5).astype(np.uint8)


def amplitude(db: float) -> float:
    """The amplitude ratio of a level in decibels."""
    return float(10 ** (db / 20))


def speckle_field(rng: np.random.Generator, echogenicity: NDArray, psf: tuple[float, float]) -> Field:
    """Convolve one random scatterer in each cell with a Gaussian point-spread function.

    The field is periodic from side to side, so it can be moved any distance without showing an edge.

    Args:
        echogenicity: (rows, columns) root-mean-square amplitude that the field should have.
        psf: (axial, lateral) standard deviation, in cells.
    """
    scatterers = rng.standard_normal((*echogenicity.shape, 2), dtype=np.float32)
    scatterers *= (echogenicity / np.sqrt(2)).astype(np.float32)[..., None]
    axial, lateral = (_unit_energy_gaussian(sigma) for sigma in psf)
    pad = len(lateral) // 2
    wrapped = np.pad(scatterers, ((0, 0), (pad, pad), (0, 0)), mode="wrap")
    return np.ascontiguousarray(cv2.sepFilter2D(wrapped, -1, lateral, axial)[:, pad:-pad], np.float32)


def _unit_energy_gaussian(sigma: float) -> NDArray[np.float32]:
    reach = int(np.ceil(3 * sigma))
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return (kernel / np.linalg.norm(kernel)).astype(np.float32)


class Receiver:
    """Adds electronic noise to a field, takes its envelope and compresses it to grey levels.

    Args:
        noise: (samples, beams) root-mean-square amplitude of the noise.
        gain_db: At a gain of 0, an amplitude of 1 is white.
        dynamic_range_db: From black to white.
    """

    def __init__(
        self, rng: np.random.Generator, noise: NDArray, *, gain_db: float, dynamic_range_db: float
    ) -> None:
        self._rng = rng
        self._noise = np.repeat((noise / np.sqrt(2)).astype(np.float32)[..., None], 2, axis=2)
        # Fresh normal deviates for each frame would cost more than all the rest of the frame.
        self._pool = rng.standard_normal(_NOISE_POOL_FRAMES * self._noise.size, dtype=np.float32)
        self._black = np.float32(10 ** (-(gain_db + dynamic_range_db) / 10))
        self._grey_per_log_power = 255 * 10 / np.log(10) / dynamic_range_db

    def __call__(self, field: Field) -> NDArray[np.uint8]:
        """(samples, beams, 2) to (samples, beams). Frames are never averaged: that would blur what moves."""
        start = self._rng.integers(self._pool.size - field.size)
        signal = self._pool[start : start + field.size].reshape(field.shape) * self._noise
        signal += field
        signal *= signal
        # Scanners smooth the envelope a little, which fills the deepest nulls of the speckle.
        power = cv2.GaussianBlur(signal[..., 0] + signal[..., 1], (3, 3), 0.5)
        grey = cv2.convertScaleAbs(np.log(power / self._black + 1), alpha=self._grey_per_log_power)
        return np.asarray(cv2.LUT(grey, _GREY_MAP), np.uint8)
