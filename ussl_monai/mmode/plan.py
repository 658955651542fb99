"""Which segments of a clip give M-modes, and from which columns (sections 3.1 and 3.1.1)."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ussl_monai.io import Clip, InputError
from ussl_monai.io.usable import UnusableClipError
from ussl_monai.mmode.beam import find_beam
from ussl_monai.mmode.frozen import is_frozen
from ussl_monai.mmode.pleura import Box, locate_pleura
from ussl_monai.mmode.ranking import rank_columns
from ussl_monai.mmode.segments import duration_s, split_segments

SEGMENT_S = 3.0
# Below this, an M-mode is mostly interpolation, which draws the stripes of absent sliding.
MIN_FPS = 5

Locator = Callable[[NDArray[np.uint8], NDArray[np.bool_]], Box | None]
Choice = Callable[[NDArray[np.intp]], NDArray[np.intp]]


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
    """Where a segment's M-modes are cut: one frame, the line, the beam's rows and each M-mode's column.

    `span` has the segment's frames, and `scanned` (rows, columns) which of those pixels are in the beam.
    """

    frame: NDArray[np.uint8]
    box: Box
    rows: slice
    columns: NDArray[np.intp]
    span: slice
    scanned: NDArray[np.bool_]


def plan_mmodes(
    clip: Clip,
    bounds: tuple[int, int] | None = None,
    *,
    segment_s: float = SEGMENT_S,
    choose: Choice = np.asarray,
    locator: Locator = locate_pleura,
) -> tuple[tuple[Segment, ...], tuple[Source, ...]]:
    """Every segment, and a source for each usable one. `bounds` take the place of the locator's columns.

    `choose` is given the line's columns, brightest first, and returns those to cut.

    Raises:
        UnusableClipError: No segment is usable.
    """
    if clip.is_still:
        raise UnusableClipError("a still image, not a clip")
    if clip.times_s is None:
        raise UnusableClipError("no frame rate; give it in the manifest's fps column")
    spans = split_segments(clip.times_s, segment_s)
    if not spans:
        raise UnusableClipError(f"under {segment_s:g} s ({duration_s(clip.times_s):.2f} s)")

    segments, sources, first = [], [], 0
    for index, span in enumerate(spans):
        segment = Segment(index * segment_s, (index + 1) * segment_s)
        try:
            if span.stop - span.start < max(2, MIN_FPS * segment_s):
                raise UnusableClipError(f"under {MIN_FPS} frames a second")
            source = _source(clip, span, bounds, choose, locator)
        except UnusableClipError as error:
            segments.append(replace(segment, problem=str(error)))
            continue
        count = len(source.columns)
        segments.append(replace(segment, first=first, count=count, column=int(source.columns[0])))
        sources.append(source)
        first += count
    if not sources:
        raise UnusableClipError("; ".join(dict.fromkeys(str(segment.problem) for segment in segments)))
    return tuple(segments), tuple(sources)


def _source(
    clip: Clip, span: slice, bounds: tuple[int, int] | None, choose: Choice, locator: Locator
) -> Source:
    frames = clip.frames[span]
    beam = find_beam(frames)
    if is_frozen(frames, beam):
        raise UnusableClipError("a frozen picture")
    scanned = np.flatnonzero(beam.any(axis=1))
    if not scanned.size:
        raise UnusableClipError("no pleural line found")
    rows = slice(int(scanned[0]), int(scanned[-1]) + 1)
    box = _line(locator(frames, beam), bounds, beam, rows)
    columns = choose(rank_columns(frames, beam, box.x0, box.x1))
    # A copy, so that the result does not keep the whole clip in memory.
    return Source(frames[len(frames) // 2].copy(), box, rows, columns, span, beam[rows, columns])


def _line(found: Box | None, bounds: tuple[int, int] | None, beam: NDArray[np.bool_], rows: slice) -> Box:
    if bounds is None:
        if found is None:
            raise UnusableClipError("no pleural line found")
        return found
    x0, x1 = bounds
    if x1 > beam.shape[1] or not beam[:, x0:x1].any():
        raise InputError(
            f"pleura_x0 and pleura_x1 ({x0}, {x1}) lie outside the scanned part of a frame "
            f"{beam.shape[1]} pixels wide. Correct them or leave them blank."
        )
    if found is not None and found.x0 < x1 and x0 < found.x1:
        return replace(found, x0=x0, x1=x1)
    return Box(x0=x0, x1=x1, y0=rows.start, y1=rows.stop)
