"""A child's distal radius, as the surface that a sweep passes over."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ussl_monai.phantom.shapes import bell, step
from ussl_monai.phantom.wrist_sweep import Sweep

_FRACTURES = {None: 0.5, "buckle": 0.3, "step": 0.2}


@dataclass(frozen=True)
class Anatomy:
    """What the sweeps of one patient share."""

    fat_mm: float  # with the skin
    muscle_db: float
    flare_mm: float  # how far the metaphysis rises above the shaft
    plate_mm: float  # width of the growth plate
    epiphysis_mm: float  # its length
    fracture: str | None
    fracture_at_mm: float  # from the end of the metaphysis
    fracture_mm: float  # height of the step or buckle


@dataclass(frozen=True)
class Bone:
    """All are (T, beams).

    Attributes:
        depth_mm: Of the cortex. It means nothing where there is no bone.
        presence: The share of the beam that bone stops. It passes 0.5 at the bone's edge.
        cartilage: Likewise for the growth plate and the joint, between the bones.
        facing: Cosine of the angle between the beam and the cortex's normal.
        bed_mm: A smooth surface over the bones and their gaps, on which the soft tissue lies.
    """

    depth_mm: NDArray
    presence: NDArray
    cartilage: NDArray
    facing: NDArray
    bed_mm: NDArray


def draw_anatomy(rng: np.random.Generator) -> Anatomy:
    # With age the epiphysis ossifies, and the gap of cartilage beside it narrows.
    maturity = rng.uniform()
    return Anatomy(
        fat_mm=rng.uniform(2.2, 4.5),
        muscle_db=rng.uniform(-29, -22),
        flare_mm=rng.uniform(2.5, 5.5),
        plate_mm=3.6 - 2.2 * maturity,
        epiphysis_mm=6 + 5 * maturity,
        fracture=list(_FRACTURES)[rng.choice(len(_FRACTURES), p=list(_FRACTURES.values()))],
        fracture_at_mm=-rng.uniform(8, 17),
        fracture_mm=rng.uniform(1.0, 2.0),
    )


def draw_bone(rng: np.random.Generator, anatomy: Anatomy, sweep: Sweep) -> Bone:
    """The radius, its epiphysis and the first carpal bone."""
    along = sweep.along_mm
    flare = np.exp(np.minimum(along, 0) / rng.uniform(9, 14))
    bed = anatomy.fat_mm + sweep.cover_mm + anatomy.flare_mm * (1 - flare) + sweep.lean_mm

    epiphysis, epiphysis_inside = _dome(along, anatomy.plate_mm, anatomy.epiphysis_mm)
    carpal_start = anatomy.plate_mm + anatomy.epiphysis_mm + rng.uniform(3, 5)
    carpal, carpal_inside = _dome(along, carpal_start, 12)
    relief = np.select(
        [along < anatomy.plate_mm / 2, along < carpal_start - 1.5],
        [
            0.8 * np.exp(np.minimum(along, 0.5)) + _fracture(rng, anatomy, along),
            rng.uniform(0, 1) + epiphysis,
        ],
        rng.uniform(1.5, 3.5) + carpal,
    )
    inside_mm = np.maximum.reduce([-along, epiphysis_inside, carpal_inside])

    # The metaphysis is wider than the shaft, so it is the last to leave the picture.
    off_axis = np.abs(sweep.across + rng.uniform(-0.004, 0.004) * along) / (1 + 0.2 * flare)
    sag = np.minimum(off_axis, 1.2) ** 2
    depth = bed + relief + rng.uniform(1.5, 3) * sag + 0.1 * sweep.ripple(rng, 2)
    slope = np.gradient(depth, along[0], axis=1)
    over_bones, ossified = step(1 - off_axis, 0.03), step(inside_mm, 0.3)
    return Bone(
        depth_mm=depth,
        presence=over_bones * ossified,
        cartilage=over_bones * (1 - ossified),
        facing=1 / np.sqrt(1 + slope**2 + 0.3 * sag**2),
        bed_mm=bed,
    )


def _dome(along_mm: NDArray, start_mm: float, length_mm: float) -> tuple[NDArray, NDArray]:
    """A small bone's depth below its summit, and the distance inside its ends."""
    from_middle = np.abs(along_mm - start_mm - length_mm / 2)
    rise = np.minimum(2 * from_middle / length_mm, 1.1)
    return 0.22 * length_mm * rise**2.5, length_mm / 2 - from_middle


def _fracture(rng: np.random.Generator, anatomy: Anatomy, along_mm: NDArray) -> NDArray:
    """Depth added to the cortex. Each view sees the same fracture at another height."""
    height_mm, side = anatomy.fracture_mm * rng.uniform(0.7, 1.1), rng.choice((-1, 1))
    distance = along_mm - anatomy.fracture_at_mm
    if anatomy.fracture == "buckle":
        return -height_mm * bell(distance, 1.5)
    if anatomy.fracture == "step":
        return height_mm * step(side * distance, 0.15) * bell(distance, 12)
    return np.zeros_like(distance)
