"""From a clip to its ranked M-modes (sections 3.1 and 3.1.1)."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from monai.transforms import MapTransform
from numpy.typing import NDArray

from ussl_monai.io import Clip, InputError
from ussl_monai.mmode import Box, find_beam, is_frozen, locate_pleura, rank_columns
from ussl_monai.mmode.resample import cut_mmodes
from ussl_monai.mmode.segments import duration_s, split_segments
from ussl_monai.transforms.load import UnusableClipError

# Below this, an M-mode is mostly interpolation, which draws the stripes of absent sliding.
MIN_FPS = 5


@dataclass(frozen=True)
class Segment:
    """A stretch of a clip, and where its M-modes lie in the clip's stack.

    Attributes:
        problem: Why it has no M-modes, if it has none.
        first, count: Its M-modes are `stack[first : first + count]`, brightest first.
        column: The frame column of the brightest.
    """

    start_s: float
    end_s: float
    problem: str | None = None
    first: int = 0
    count: int = 0
    column: int | None = None


@dataclass(frozen=True)
class Source:
    """Where a segment's M-modes were cut: one frame, the line, the beam's rows and each M-mode's column."""

    frame: NDArray[np.uint8]
    box: Box
    rows: slice
    columns: NDArray[np.intp]


class ExtractMModesd(MapTransform):
    """Replace the `Clip` under `key` by a stack of M-modes: uint8 (N, depth, time).

    Reads `"pleura_x"`, bounds that take the place of the locator's, and `"every_column"`, which
    keeps the whole line. Adds `"segments"` (a `Segment` each), `"sources"` (a `Source` for each
    usable one) and `"line"` ((N,) depth of the pleural line, as a share of the M-mode's height).

    Args:
        keep: The share of the line's columns to keep, brightest first.
        locator: Takes a segment's frames and its beam mask.

    Raises:
        UnusableClipError: No segment gave an M-mode.
    """

    def __init__(
        self,
        key: str = "image",
        *,
        segment_s: float = 3.0,
        size: Sequence[int] = (128, 128),
        keep: float = 0.5,
        locator: Callable[[NDArray[np.uint8], NDArray[np.bool_]], Box | None] = locate_pleura,
    ) -> None:
        super().__init__(key)
        self.segment_s = float(segment_s)
        self.size = (size[0], size[1])
        self.keep = keep
        self.locator = locator

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        clip: Clip = data[self.keys[0]]
        if len(clip.frames) == 1:
            raise UnusableClipError("a still image, not a clip")
        if clip.times_s is None:
            raise UnusableClipError("no frame rate; give it in the manifest's fps column")
        spans = split_segments(clip.times_s, self.segment_s)
        if not spans:
            raise UnusableClipError(f"under {self.segment_s:g} s ({duration_s(clip.times_s):.2f} s)")

        keep = 1.0 if data.get("every_column") else self.keep
        segments, sources, mmodes, lines = [], [], [], []
        first = 0
        for index, span in enumerate(spans):
            segment = Segment(index * self.segment_s, (index + 1) * self.segment_s)
            try:
                source, stack, line = self._cut(
                    clip.frames[span], clip.times_s[span], data.get("pleura_x"), keep
                )
            except UnusableClipError as error:
                segments.append(replace(segment, problem=str(error)))
                continue
            segments.append(replace(segment, first=first, count=len(stack), column=int(source.columns[0])))
            first += len(stack)
            sources.append(source)
            mmodes.append(stack)
            lines.append(line)
        if not mmodes:
            raise UnusableClipError("; ".join(dict.fromkeys(str(segment.problem) for segment in segments)))
        return {
            **data,
            self.keys[0]: np.concatenate(mmodes),
            "line": np.concatenate(lines),
            "segments": tuple(segments),
            "sources": tuple(sources),
        }

    def _cut(
        self,
        frames: NDArray[np.uint8],
        times_s: NDArray[np.float64],
        bounds: tuple[int, int] | None,
        keep: float,
    ) -> tuple[Source, NDArray[np.uint8], NDArray[np.float32]]:
        if len(frames) < max(2, MIN_FPS * self.segment_s):
            raise UnusableClipError(f"under {MIN_FPS} frames a second")
        beam = find_beam(frames)
        if is_frozen(frames, beam):
            raise UnusableClipError("a frozen picture")
        scanned = np.flatnonzero(beam.any(axis=1))
        if not scanned.size:
            raise UnusableClipError("no pleural line found")
        rows = slice(int(scanned[0]), int(scanned[-1]) + 1)
        box = self._find_line(frames, beam, rows, bounds)

        ranked = rank_columns(frames, beam, box.x0, box.x1)
        columns = ranked[: max(2, math.ceil(keep * len(ranked)))]
        strips = frames[:, rows].take(columns, axis=2) * beam[rows, columns]
        top = max(0, box.y0 - rows.start)
        line = top + strips[:, top : box.y1 - rows.start].sum(axis=0).argmax(axis=0)
        # A copy, so that the result does not keep the whole clip in memory.
        source = Source(frames[len(frames) // 2].copy(), box, rows, columns)
        return source, cut_mmodes(strips, times_s, self.size), ((line + 0.5) / strips.shape[1]).astype("f4")

    def _find_line(
        self, frames: NDArray[np.uint8], beam: NDArray[np.bool_], rows: slice, bounds: tuple[int, int] | None
    ) -> Box:
        found = self.locator(frames, beam)
        if bounds is None:
            if found is None:
                raise UnusableClipError("no pleural line found")
            return found
        x0, x1 = bounds
        if x1 > frames.shape[2] or not beam[:, x0:x1].any():
            raise InputError(
                f"pleura_x0 and pleura_x1 ({x0}, {x1}) lie outside the scanned part of a frame "
                f"{frames.shape[2]} pixels wide. Correct them or leave them blank."
            )
        if found is not None and found.x0 < x1 and x0 < found.x1:
            return replace(found, x0=x0, x1=x1)
        return Box(x0=x0, x1=x1, y0=rows.start, y1=rows.stop)
