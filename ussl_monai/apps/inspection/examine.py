"""One input through the checks that the bundles' own preprocessing makes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ussl_monai.data.cases import Case
from ussl_monai.io import Clip
from ussl_monai.io.usable import failure, load_b_mode, load_labelled_frames
from ussl_monai.mmode.plan import plan_mmodes
from ussl_monai.mmode.segments import duration_s
from ussl_monai.reports.overlay import draw_tile

LUNG, BONE = "lung_sliding", "bone_segmentation"

Tile = NDArray[np.uint8]


@dataclass(frozen=True)
class Verdict:
    """A status and reason as in a run's tables. An `ok` one has a reason if part of the clip is left out.

    Attributes:
        samples: Usable segments, or labelled frames.
        labels: The values painted in the mask.
    """

    status: str = "ok"
    reason: str | None = None
    samples: int = 0
    labels: tuple[int, ...] = ()


@dataclass(frozen=True)
class Finding:
    """`size` is (W, H, T), and None if the clip was not decoded. `verdicts` are by bundle."""

    case: Case
    verdicts: dict[str, Verdict]
    size: tuple[int, int, int] | None = None
    fps: float | None = None
    seconds: float | None = None
    spacing_mm: tuple[float, float] | None = None
    tile: Tile | None = field(default=None, repr=False)

    @property
    def readable(self) -> bool:
        """The clip itself, whatever its mask."""
        return self.size is not None or all(v.status == "skipped" for v in self.verdicts.values())


def examine(case: Case, bundles: Sequence[str]) -> Finding:
    if case.missing:
        return Finding(case, dict.fromkeys(bundles, Verdict("unreadable", case.missing)))
    try:
        clip = load_b_mode(case.path, case.fps)
    except Exception as error:
        return Finding(case, dict.fromkeys(bundles, Verdict(*failure(error, case.path))))
    verdicts, tile = {}, None
    for bundle in bundles:
        try:
            verdicts[bundle], drawn = {LUNG: _pleura, BONE: _mask}[bundle](case, clip)
            tile = tile if drawn is None else drawn
        except Exception as error:
            verdicts[bundle] = Verdict(*failure(error, case.path))
    tile = draw_tile(clip.frames[len(clip.frames) // 2]) if tile is None else tile
    seconds = None if clip.times_s is None or clip.is_still else duration_s(clip.times_s)
    return Finding(case, verdicts, clip.size, clip.fps, seconds, clip.spacing_mm, tile)


def _pleura(case: Case, clip: Clip) -> tuple[Verdict, Tile | None]:
    segments, sources = plan_mmodes(clip, case.pleura_x)
    lost = Counter(segment.problem for segment in segments if segment.problem)
    reason = "; ".join(f"{problem} ({count} of {len(segments)} segments)" for problem, count in lost.items())
    return Verdict("ok", reason or None, len(sources)), draw_tile(sources[0].frame, box=sources[0].box)


def _mask(case: Case, clip: Clip) -> tuple[Verdict, Tile | None]:
    if not case.mask and not case.empty_frames:
        return Verdict(), None
    frames = load_labelled_frames(case.mask, clip, case.empty_frames)
    labels = {int(label) for values in frames.values() for label in np.unique(values[values != 0])}
    fullest = max(frames, key=lambda index: np.count_nonzero(frames[index]))
    verdict = Verdict(samples=len(frames), labels=tuple(sorted(labels)))
    return verdict, draw_tile(clip.frames[fullest], frames[fullest])
