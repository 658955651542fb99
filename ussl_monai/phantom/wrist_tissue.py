"""The echoes of a wrist. Volumes are (T, samples, beams); surfaces are (T, beams)."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ussl_monai.phantom.probe import Probe
from ussl_monai.phantom.shapes import bell, step
from ussl_monai.phantom.speckle import Field, amplitude, speckle_field
from ussl_monai.phantom.wrist_bone import Anatomy, Bone
from ussl_monai.phantom.wrist_sweep import Sweep


@dataclass(frozen=True)
class Tissue:
    """Amplitudes of the echoes, before speckle.

    Attributes:
        diffuse: Volume of all that scatters.
        specular: Volume of all that mirrors.
        mimic_mm: Depth of the deep fascia, which is about as bright as cortex and casts no shadow.
    """

    diffuse: NDArray[np.float32]
    specular: NDArray[np.float32]
    mimic_mm: NDArray


def draw_tissue(
    rng: np.random.Generator, anatomy: Anatomy, sweep: Sweep, bone: Bone, probe: Probe, depth_mm: float
) -> Tissue:
    sample_mm = depth_mm / probe.samples
    depth = np.arange(probe.samples, dtype=np.float32)[:, None] * sample_mm

    def under(surface_mm: NDArray) -> NDArray:
        return depth - _column(surface_mm)

    def sheet(surface_mm: NDArray, thickness_mm: float, strength: NDArray) -> NDArray:
        sigma = float(np.hypot(thickness_mm, probe.psf[0] * sample_mm))
        return _column(strength) * bell(under(surface_mm), sigma)

    def patchy(low_db: float, high_db: float) -> NDArray:
        return amplitude(rng.uniform(low_db, high_db)) * np.exp(0.35 * sweep.ripple(rng, 3))

    fat_mm = anatomy.fat_mm + 0.25 * sweep.ripple(rng, 5) + 0.2 * sweep.lean_mm

    def layer(share: float) -> NDArray:
        return fat_mm + share * (bone.bed_mm - fat_mm) + 0.2 * sweep.ripple(rng, 5)

    # Fat lies in short lobules, and muscle in long fibres that follow the bone.
    in_fat = step(-under(fat_mm), 0.3)
    lobules = _texture(rng, sweep, under(fat_mm), (0.3, 1.0))
    fibres = _texture(rng, sweep, under(layer(0.7)), (0.22, 2.5))
    diffuse = amplitude(anatomy.muscle_db) * (fibres + in_fat * (0.8 * lobules - fibres))
    diffuse += amplitude(-15) * bell(depth - 0.5, 0.45)
    specular = sheet(fat_mm, 0.1, patchy(-18, -10))

    # A tendon is narrower than the bone, so it crosses only part of the sweep.
    tendon_mm, radius_mm = layer(rng.uniform(0.25, 0.45)), rng.uniform(0.6, 1.3)
    in_plane = bell(sweep.across - rng.uniform(-1.3, 1.3) + rng.uniform(-0.02, 0.02) * sweep.along_mm, 0.5)
    diffuse += _column(patchy(-16, -10) * in_plane) * fibres * step(radius_mm - np.abs(under(tendon_mm)), 0.2)
    specular += sheet(tendon_mm + radius_mm, 0.15, patchy(-11, -4) * in_plane)

    # The deep fascia arches over the bone, and beside it sinks to the depth where bone is expected.
    beside = step(np.abs(sweep.across) - 1.25, 0.25)
    mimic_mm = layer(rng.uniform(0.55, 0.75)) + beside * (0.4 * sweep.cover_mm + rng.uniform(0, 4))
    mimic_mm += (0.2 + 0.5 * beside) * sweep.ripple(rng, 6)
    extent = 0.2 + 0.8 * bell(sweep.along_mm - rng.choice(sweep.along_mm[0]), rng.uniform(9, 20))
    specular += sheet(mimic_mm, rng.uniform(0.15, 0.3), patchy(-7, 0) * extent)
    specular += sheet(bone.bed_mm + rng.uniform(6, 11) + sweep.ripple(rng, 8), 0.2, patchy(-18, -10))

    below = under(bone.depth_mm)
    shadow = _column(bone.presence) * step(below - 0.3, 0.35)
    # Cartilage is dark, and its gaps are too narrow to let much of the beam through.
    in_gap = _column(bone.cartilage) * step(under(bone.bed_mm + 1.5), 2)
    lit = 1 - shadow - 0.8 * in_gap
    specular *= lit * lit
    # The beam's side lobes leave a haze in the shadow.
    diffuse *= lit + amplitude(rng.uniform(-22, -11)) * shadow

    cortex = patchy(-5, 2) * bone.presence * (0.12 + 0.88 * bone.facing**6)
    specular += sheet(bone.depth_mm + 0.2, rng.uniform(0.18, 0.3), cortex)
    diffuse += _column(0.12 * cortex) * shadow * bell(below, rng.uniform(0.6, 1.3))
    # The cortex's echo bounces off the deep fascia or the probe, and returns as a second cortex.
    for mirror_mm in (mimic_mm, 0):
        extra_mm = np.maximum(bone.depth_mm - mirror_mm, 0)
        specular += sheet(bone.depth_mm + extra_mm, 0.35, cortex * patchy(-26, -12) * step(extra_mm - 3, 1))

    # What the time-gain compensation leaves of the attenuation.
    fading = np.exp(-depth / rng.uniform(25, 70))
    return Tissue(fading * (diffuse + 0.45 * specular), fading * specular, mimic_mm)


def echo_fields(rng: np.random.Generator, tissue: Tissue, sweep: Sweep, probe: Probe) -> Iterator[Field]:
    """The (samples, beams, 2) field of each frame. Its speckle renews every few frames."""
    patterns = _evolving(rng, sweep.across[:, 0] / 0.25, (probe.samples, probe.beams), probe.psf)
    for diffuse, specular, field in zip(tissue.diffuse, tissue.specular, patterns, strict=True):
        field[..., 0] = field[..., 0] * diffuse + specular
        field[..., 1] *= diffuse
        yield field


def _column(surface: NDArray) -> NDArray[np.float32]:
    return surface.astype(np.float32)[:, None]


def _texture(
    rng: np.random.Generator, sweep: Sweep, under_mm: NDArray, grain_mm: tuple[float, float]
) -> NDArray[np.float32]:
    """Gains near 1 that follow a surface, given the depth under it and the (axial, lateral) grain."""
    rows = under_mm / grain_mm[0] + 64
    columns = np.broadcast_to((sweep.along_mm - sweep.along_mm.min()) / grain_mm[1], rows.shape[1:])
    columns = np.ascontiguousarray(columns, np.float32)
    patterns = _evolving(rng, sweep.across[:, 0] / 0.7, (128, int(columns.max()) + 2), (0.9, 0.9))
    return np.stack(
        [
            cv2.remap(np.exp(0.75 * pattern[..., 0]), columns, row, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
            for pattern, row in zip(patterns, rows, strict=True)
        ],
        dtype=np.float32,
    )


def _evolving(
    rng: np.random.Generator, positions: NDArray, shape: tuple[int, int], psf: tuple[float, float]
) -> Iterator[Field]:
    """A speckle field of unit power at each position. Those two or more apart are independent."""
    index, fraction = np.divmod(positions - positions.min(), 1)
    keys = [speckle_field(rng, np.ones(shape), psf) for _ in range(int(index.max()) + 2)]
    for key, angle in zip(index.astype(int), fraction * np.pi / 2, strict=True):
        yield np.asarray(
            cv2.addWeighted(keys[key], np.cos(angle), keys[key + 1], np.sin(angle), 0), np.float32
        )
