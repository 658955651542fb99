"""What the probe sees between two ribs, as complex fields that are computed once and then moved."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from ussl_monai.phantom import lung_difficulty as difficulty
from ussl_monai.phantom.probe import Probe
from ussl_monai.phantom.shapes import bell, step
from ussl_monai.phantom.speckle import Field, amplitude, speckle_field

# Rows of tissue for each sample. The axial speckle is so fine that it would dim between coarser rows.
OVERSAMPLING = 2
# Beams of wall on each side of the view, to move into.
MARGIN = 16
_LUNG_BEAMS = 160


@dataclass(frozen=True)
class Anatomy:
    """What the clips of one patient share."""

    pleura_mm: float
    fat_share: float
    fasciae: tuple[float, ...]  # depths, as shares of the pleura's
    muscle_db: float
    rib_width_mm: float
    rib_gap_mm: float
    b_lines_per_cm: float


@dataclass(frozen=True)
class Tissue:
    """The two layers of a view. Rows are depth along the beams.

    Attributes:
        wall: (rows, beams + 2 MARGIN, 3): the field of all that stays with the chest wall, and the
            amplitude at which the lung shows through it.
        lung: (rows, any, 2): the field of the lung. It is periodic and alike everywhere, B-lines
            included, so no frame can tell how far it has moved.
        pleura_mm: (beams,) depth of the pleural line; NaN in a rib's shadow.
    """

    wall: Field
    lung: Field
    pleura_mm: NDArray[np.float64]


def draw_anatomy(rng: np.random.Generator) -> Anatomy:
    fat_share = rng.uniform(0.2, 0.4)
    return Anatomy(
        pleura_mm=rng.uniform(14, 26),
        fat_share=fat_share,
        fasciae=(fat_share, *rng.uniform(0.1, 0.8, rng.integers(2, 5))),
        muscle_db=rng.uniform(-32, -25),
        rib_width_mm=rng.uniform(11, 15),
        rib_gap_mm=rng.uniform(17, 25),
        b_lines_per_cm=rng.choice((0, 0.3, 1.0), p=(0.5, 0.3, 0.2)),
    )


def draw_tissue(rng: np.random.Generator, anatomy: Anatomy, probe: Probe, depth_mm: float) -> Tissue:
    """One placement of the probe on a patient."""
    sample_mm, pitch_mm = depth_mm / probe.samples, probe.pitch_mm(anatomy.pleura_mm)
    depth = np.arange(OVERSAMPLING * probe.samples, dtype=np.float32)[:, None] * (sample_mm / OVERSAMPLING)
    across = (np.arange(probe.beams + 2 * MARGIN) - (probe.beams - 1) / 2 - MARGIN) * pitch_mm
    psf = (OVERSAMPLING * probe.psf[0], probe.psf[1])

    def ripple(length_mm: float) -> NDArray:
        noise = gaussian_filter1d(rng.standard_normal(len(across)), length_mm / pitch_mm, mode="wrap")
        return (noise - noise.mean()) / noise.std()

    def sheet(at_mm: NDArray, thickness_mm: float) -> NDArray:
        sigma = float(np.hypot(thickness_mm, probe.psf[0] * sample_mm))
        return bell(depth - at_mm.astype(np.float32), sigma)

    # A convex probe presses the wall partly into its own curve; the rest lies deeper along the outer beams.
    sag = 0 if probe.radius_mm is None else 0.4 * across**2 / (probe.radius_mm + anatomy.pleura_mm)
    pleura = anatomy.pleura_mm * rng.uniform(0.92, 1.08) + rng.uniform(-0.1, 0.1) * across + sag
    pleura += 0.15 * ripple(5)
    facing = np.exp(-((across / (0.6 * probe.beams * pitch_mm)) ** 2))

    period = anatomy.rib_width_mm + anatomy.rib_gap_mm
    from_rib = np.abs((across + rng.uniform(-5, 5)) % period - period / 2) / (anatomy.rib_width_mm / 2)
    under_rib = 1 / (1 + np.exp((from_rib - 1) * 9))
    rib_top = pleura - rng.uniform(5, 7) * (0.5 + 0.5 * np.sqrt(np.clip(1 - from_rib**2, 0, 1)))
    lit = 1 - under_rib * step(depth - rib_top - 1.3, 0.6)
    lit = 0.02 + 0.98 * lit**2

    below = step(depth - pleura, 0.2)
    fat = 1 - step(depth - anatomy.fat_share * pleura, 0.3)
    fibres = speckle_field(rng, np.ones_like(below), (psf[0] * 1.5, 4 / pitch_mm))[..., 0]
    soft = amplitude(anatomy.muscle_db) * (1 - 0.3 * fat) * np.exp(0.7 * fibres) * (1 - below)

    mirrors = amplitude(-14) * sheet(np.full(1, 0.6), 0.4) * np.ones_like(across)
    for share in anatomy.fasciae:
        strength = amplitude(rng.uniform(-23, -14)) * np.exp(0.4 * ripple(3)) * facing
        mirrors += strength * sheet(share * pleura + 0.35 * ripple(6), 0.12)
    mirrors += amplitude(rng.uniform(-15, -8)) * under_rib * np.exp(-1.5 * from_rib**2) * sheet(rib_top, 0.3)

    # A-lines are the pleura's echo bounced between it and the probe, so they lie at multiples of its depth.
    line = amplitude(rng.uniform(-7, -2)) * np.exp(0.12 * ripple(2)) * facing * sheet(pleura, 0.25)
    bounce = amplitude(rng.uniform(-15, -8))
    for order in range(2, int(depth_mm / anatomy.pleura_mm) + 2):
        line += 0.6 * bounce ** (order - 1) * facing**order * sheet(order * pleura, 0.2 * order)

    fading = np.exp(-np.maximum(depth - pleura, 0) / (rng.uniform(0.35, 0.7) * depth_mm))
    haze = amplitude(rng.uniform(-25, -20)) * below * fading * facing
    static = rng.uniform(*difficulty.STATIC_SHARE)

    wall = speckle_field(rng, lit * (soft + 0.4 * mirrors + np.sqrt(static) * haze), psf)
    wall[..., 0] += lit * (mirrors + line)
    window = lit * (np.sqrt(1 - static) * haze + 0.3 * line)
    return Tissue(
        wall=np.dstack([wall, window.astype(np.float32)]),
        lung=_draw_lung(rng, anatomy, len(depth), pitch_mm, psf),
        pleura_mm=np.where(under_rib < 0.2, pleura, np.nan)[MARGIN:-MARGIN],
    )


def _draw_lung(
    rng: np.random.Generator, anatomy: Anatomy, rows: int, pitch_mm: float, psf: tuple[float, float]
) -> Field:
    length_mm = _LUNG_BEAMS * pitch_mm
    position = np.arange(_LUNG_BEAMS) * pitch_mm
    b_lines = np.zeros((rows, _LUNG_BEAMS))
    # The lung's window fades with depth, and a B-line does not.
    persistence = np.linspace(0.6, 1.6, rows)[:, None]
    for _ in range(rng.poisson(anatomy.b_lines_per_cm * length_mm / 10)):
        distance = (position - rng.uniform(0, length_mm)) % length_mm - length_mm / 2
        ray = rng.uniform(1.5, 3.5) * np.exp(-0.5 * (distance / rng.uniform(0.4, 0.9)) ** 2)
        b_lines = np.maximum(b_lines, ray * persistence)
    return speckle_field(rng, 1 + b_lines, psf)
