"""A sweep over a child's wrist, with its bone mask."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ussl_monai.io import Clip
from ussl_monai.phantom.probe import Probe
from ussl_monai.phantom.screen import Layout, Screen
from ussl_monai.phantom.speckle import Receiver, amplitude
from ussl_monai.phantom.wrist_bone import draw_anatomy, draw_bone
from ussl_monai.phantom.wrist_sweep import Sweep, draw_sweep
from ussl_monai.phantom.wrist_tissue import draw_tissue, echo_fields

_PROBE = Probe(width_mm=38, beams=128, samples=144, psf=(0.6, 1.1))
_LAYOUT = Layout((160, 208), title="PHANTOM WRIST", grey_bar=True, ruler=True)
_DEPTHS_MM = (25.0, 30.0, 35.0)
# The picture does not show how thick the band is painted, so this range caps the Dice that a model can reach.
_BAND_MM = (2.8, 3.8)
_THINNEST_BAND_PIXELS = 8


@dataclass(frozen=True)
class WristPhantom:
    """A simulated sweep, and the truth about it.

    Attributes:
        mask: (T, H, W); 1 in a band from the cortex downward, in every frame.
        bone_free: (T,) frames with no trace of bone. A frame that only grazes it has an empty mask too.
        cortex_rows: (T, W) row of the bone's surface; NaN where there is none.
        mimic_rows: (T, W) row of a bright fascia that casts no shadow; NaN outside the picture.
        fracture: The patient's: "buckle", "step" or None. A view can miss it.
        region: (x0, y0, x1, y1) of the screen's area for tissue, inclusive.
    """

    clip: Clip
    mask: NDArray[np.uint8]
    bone_free: NDArray[np.bool_]
    cortex_rows: NDArray[np.float64]
    mimic_rows: NDArray[np.float64]
    view: str
    fracture: str | None
    region: tuple[int, int, int, int]


def simulate_wrist(seed: int, *, frames: int = 36, anatomy_seed: int | None = None) -> WristPhantom:
    """Simulate a long-axis view of the distal radius, while the probe slides across the bone and off it.

    Args:
        frames: More of them sample the same path more finely.
        anatomy_seed: Sweeps that share it show the same patient. Default: `seed`.
    """
    if frames < 1:
        raise ValueError(f"frames must be at least 1, not {frames}.")
    anatomy = draw_anatomy(np.random.default_rng(seed if anatomy_seed is None else anatomy_seed))
    settings_rng, tissue_rng, noise_rng, brush_rng = np.random.default_rng(seed).spawn(4)
    sweep = draw_sweep(settings_rng, _PROBE, frames)
    bone = draw_bone(tissue_rng, anatomy, sweep)

    shallow = anatomy.fat_mm + sweep.cover_mm < 10
    depth_mm = float(settings_rng.choice(_DEPTHS_MM if shallow else _DEPTHS_MM[1:]))
    fps = float(settings_rng.integers(12, 20, endpoint=True))
    noise = amplitude(settings_rng.uniform(-50, -41)) * np.exp(np.linspace(0, 0.6, _PROBE.samples))
    receiver = Receiver(
        noise_rng,
        np.outer(noise, np.ones(_PROBE.beams)),
        gain_db=settings_rng.uniform(-8, 2),
        dynamic_range_db=settings_rng.uniform(45, 55),
    )
    screen = Screen(_LAYOUT, _PROBE, depth_mm)

    tissue = draw_tissue(tissue_rng, anatomy, sweep, bone, _PROBE, depth_mm)
    pictures = np.stack([screen(receiver(field)) for field in echo_fields(tissue_rng, tissue, sweep, _PROBE)])

    on_bone = _by_column(bone.presence, screen) > 0.5
    top_mm, bottom_mm = _paint(brush_rng, sweep, bone.depth_mm, screen.spacing_mm)
    top, bottom = (_rows(edge_mm, screen)[:, None] for edge_mm in (top_mm, bottom_mm))
    rows = np.arange(_LAYOUT.shape[0])[:, None]
    return WristPhantom(
        clip=Clip(pictures, fps, np.arange(frames) / fps, (screen.spacing_mm, screen.spacing_mm)),
        mask=(on_bone[:, None] & (rows >= top) & (rows <= bottom)).astype(np.uint8),
        bone_free=bone.presence.max(axis=1) < 0.01,
        cortex_rows=np.where(on_bone, _rows(bone.depth_mm, screen), np.nan),
        mimic_rows=_rows(tissue.mimic_mm, screen),
        view=sweep.view,
        fracture=anatomy.fracture,
        region=screen.region,
    )


def _paint(
    rng: np.random.Generator, sweep: Sweep, cortex_mm: NDArray, spacing_mm: float
) -> tuple[NDArray, NDArray]:
    """(T, beams) depths of the band's top and bottom. The top follows the cortex; the bottom is freehand."""
    top_mm = cortex_mm - 0.35 + 0.1 * sweep.ripple(rng, 2)
    thickness_mm = rng.uniform(*_BAND_MM) + 0.3 * sweep.ripple(rng, 4)
    return top_mm, top_mm + np.maximum(thickness_mm, _THINNEST_BAND_PIXELS * spacing_mm)


def _rows(depth_mm: NDArray, screen: Screen) -> NDArray[np.float64]:
    """(T, beams) depths to (T, W) rows."""
    return screen.pixel(_by_column(depth_mm, screen), np.zeros(1))[0]


def _by_column(values: NDArray, screen: Screen) -> NDArray[np.float64]:
    """(T, beams) to (T, W), with NaN in the columns that show no tissue."""
    _, beam_columns = screen.pixel(np.zeros(1), _PROBE.beams_mm)
    columns = np.arange(_LAYOUT.shape[1], dtype=float)
    columns[(columns < screen.region[0]) | (columns > screen.region[2])] = np.nan
    return np.stack([np.interp(columns, beam_columns, frame, np.nan, np.nan) for frame in values])
