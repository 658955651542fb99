"""A lung clip with or without sliding."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ussl_monai.io import Clip
from ussl_monai.phantom import lung_difficulty as difficulty
from ussl_monai.phantom.lung_motion import Motion, draw_motion
from ussl_monai.phantom.lung_sites import SITES, find_site
from ussl_monai.phantom.lung_tissue import MARGIN, OVERSAMPLING, Tissue, draw_anatomy, draw_tissue
from ussl_monai.phantom.probe import Probe
from ussl_monai.phantom.screen import Screen
from ussl_monai.phantom.speckle import Field, Receiver, amplitude


@dataclass(frozen=True)
class LungPhantom:
    """A simulated clip, and the truth about it.

    Attributes:
        pleura_columns: (N,) ascending: the columns of the first frame where the pleural line shows.
            They skip the ribs' shadows.
        pleura_rows: (N,) the line's row in each of them.
        region: (x0, y0, x1, y1) of the screen's area for tissue, inclusive.
    """

    clip: Clip
    pleura_columns: NDArray[np.intp]
    pleura_rows: NDArray[np.intp]
    region: tuple[int, int, int, int]


def simulate_lung(
    seed: int, *, sliding: bool, site: str = SITES[0], seconds: float = 3.2, anatomy_seed: int | None = None
) -> LungPhantom:
    """Simulate a view between two ribs. `sliding` changes the lung's motion and nothing else.

    Args:
        seconds: The clip is the fewest whole frames that last this long.
        anatomy_seed: Clips that share it show the same patient. Default: `seed`.
    """
    if not 0 < seconds < math.inf:
        raise ValueError(f"seconds must be positive and finite, not {seconds}.")
    scanner = find_site(site)
    probe = scanner.probe
    anatomy = draw_anatomy(np.random.default_rng(seed if anatomy_seed is None else anatomy_seed))
    settings_rng, tissue_rng, motion_rng, noise_rng = np.random.default_rng(seed).spawn(4)

    depth_mm = 5.0 * round(settings_rng.uniform(*scanner.depth_mm) / 5)
    fps = float(settings_rng.integers(*scanner.fps, endpoint=True))
    times_s = np.arange(math.ceil(seconds * fps)) / fps
    noise = amplitude(settings_rng.uniform(*difficulty.NOISE_DB) + scanner.extra_noise_db)
    # Time-gain compensation makes up for attenuation, and amplifies the noise as it does.
    compensation = np.exp(0.4 * (np.linspace(0, 1, probe.samples) - anatomy.pleura_mm / depth_mm))
    receiver = Receiver(
        noise_rng,
        np.outer(noise * compensation, np.ones(probe.beams)),
        gain_db=settings_rng.uniform(-6, 2),
        dynamic_range_db=scanner.dynamic_range_db,
    )
    screen = Screen(scanner.layout, probe, depth_mm)

    tissue = draw_tissue(tissue_rng, anatomy, probe, depth_mm)
    motion = draw_motion(motion_rng, times_s, sliding=sliding)
    # Interpolation blurs most halfway between cells. A random start makes that as likely in either class.
    lung_start = settings_rng.uniform()
    fields = _moving_fields(tissue, motion, probe, anatomy.pleura_mm, lung_start)
    frames = np.stack([screen(receiver(field)) for field in fields])
    clip = Clip(frames, fps, times_s, (screen.spacing_mm, screen.spacing_mm))
    return LungPhantom(clip, *_pleura_on_screen(tissue, probe, screen), screen.region)


def _moving_fields(
    tissue: Tissue, motion: Motion, probe: Probe, pleura_mm: float, lung_start: float
) -> Iterator[Field]:
    """The (samples, beams, 2) field of each frame."""

    def view(layer: Field, first_beam: float, stretch: float, border: int) -> NDArray:
        matrix = np.array([[1, 0, first_beam], [0, OVERSAMPLING / stretch, 0]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(layer, matrix, (probe.beams, probe.samples), flags=flags, borderMode=border)

    pitch_mm = probe.pitch_mm(pleura_mm)
    for shift, swell, slide in zip(motion.shift, motion.swell, motion.slide, strict=True):
        stretch = 1 + swell / pleura_mm
        wall = view(tissue.wall, MARGIN - shift / pitch_mm, stretch, cv2.BORDER_REFLECT)
        field = view(tissue.lung, lung_start - (shift + slide) / pitch_mm, stretch, cv2.BORDER_WRAP)
        for part in range(2):
            field[..., part] *= wall[..., 2]
            field[..., part] += wall[..., part]
        yield field


def _pleura_on_screen(
    tissue: Tissue, probe: Probe, screen: Screen
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """(columns, rows), one point for each column."""
    beam = np.arange(0, probe.beams - 1, 0.25)
    depth_mm = np.interp(beam, np.arange(probe.beams), tissue.pleura_mm)
    along_mm = (beam - (probe.beams - 1) / 2) * probe.pitch_mm(0)
    rows, columns = screen.pixel(depth_mm, along_mm)
    shown = np.isfinite(rows) & (columns >= screen.region[0]) & (columns <= screen.region[2])
    unique, first = np.unique(np.rint(columns[shown]).astype(np.intp), return_index=True)
    return unique, np.rint(rows[shown][first]).astype(np.intp)
