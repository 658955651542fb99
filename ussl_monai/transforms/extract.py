"""From a clip to its ranked M-modes (sections 3.1 and 3.1.1)."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from monai.transforms import MapTransform

from ussl_monai.mmode import locate_pleura
from ussl_monai.mmode.plan import SEGMENT_S, Locator, plan_mmodes
from ussl_monai.mmode.ranking import along_line, brightest
from ussl_monai.mmode.resample import cut_mmodes
from ussl_monai.mmode.sampling import sum_over_time


class ExtractMModesd(MapTransform):
    """Replace the `Clip` under `key` by a stack of M-modes: uint8 (N, depth, time).

    Reads `"pleura_x"`, bounds that take the place of the locator's, and `"points"`: in place of
    `keep`, cut the brightest column and that many along the line, which is all that a prediction needs.
    Adds `"segments"` (a `Segment` each), `"sources"` (a `Source` for each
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
        segment_s: float = SEGMENT_S,
        size: Sequence[int] = (128, 128),
        keep: float = 0.5,
        locator: Locator = locate_pleura,
    ) -> None:
        super().__init__(key)
        self.segment_s = float(segment_s)
        self.size = (size[0], size[1])
        self.keep = keep
        self.locator = locator

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        clip = data[self.keys[0]]
        points = data.get("points")
        choose = partial(brightest, share=self.keep) if points is None else partial(along_line, points=points)
        segments, sources = plan_mmodes(
            clip, data.get("pleura_x"), segment_s=self.segment_s, choose=choose, locator=self.locator
        )
        total = sum(segment.count for segment in segments)
        mmodes, lines = np.empty((total, *self.size), np.uint8), np.empty(total, np.float32)
        for segment, source in zip((s for s in segments if s.count), sources, strict=True):
            own, rows = slice(segment.first, segment.first + segment.count), source.rows
            strips = clip.frames[source.span, rows, source.columns] * source.scanned
            mmodes[own] = cut_mmodes(strips, clip.times_s[source.span], self.size)
            top = max(0, source.box.y0 - rows.start)
            line = top + sum_over_time(strips[:, top : source.box.y1 - rows.start]).argmax(axis=0)
            lines[own] = (line + 0.5) / strips.shape[1]
        return {**data, self.keys[0]: mmodes, "line": lines, "segments": segments, "sources": sources}
