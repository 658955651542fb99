"""Which pixel of a clip each voxel of a mask file belongs to."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from ussl_monai.io.grid import Grid

# In pixels, across the whole mask. Headers round their numbers, some to a few decimals.
_TOLERANCE = 0.25


@dataclass(frozen=True)
class Placement:
    """For each axis of the file: the clip's axis that it runs along (0 is the column), and its part."""

    axes: tuple[int, ...] = (0, 1, 2)
    spans: tuple[slice, ...] = (slice(None),) * 3

    def view(self, mask: NDArray) -> NDArray:
        """The part of a (T, H, W) mask that the file covers, as a view whose items are the file's planes."""
        return mask.T.transpose(self.axes)[self.spans].T


def place(size: tuple[int, ...], grid: Grid, clip_size: tuple[int, ...], clip_grid: Grid) -> Placement | None:
    """The flips, swaps and whole-pixel shifts that put `grid` inside the clip's, if there are any."""
    to_clip = np.linalg.solve(clip_grid.affine, grid.affine)
    first = to_clip[:3, 3]
    start = np.rint(first).astype(int)
    # Reach, not step: an axis of length 1 then fits whatever its spacing.
    lengths = np.subtract(size, 1)
    reach = to_clip[:3, :3] * lengths
    for axes in permutations(range(3)):
        signs = np.where(reach[axes, range(3)] < 0, -1, 1)
        whole_reach = np.eye(3, dtype=int)[:, axes] * signs * lengths
        if max(np.abs(reach - whole_reach).max(), np.abs(first - start).max()) > _TOLERANCE:
            continue
        end = start + whole_reach.sum(axis=1)
        low, high = np.minimum(start, end), np.maximum(start, end)
        if (low < 0).any() or (high >= clip_size).any():
            return None
        # A smaller mask that starts at the first pixel looks just like one drawn on a resized or other clip.
        if not low.any() and (high + 1 < clip_size).any():
            return None
        return Placement(axes, tuple(_span(start[axis], end[axis]) for axis in axes))
    return None


def _span(first: int, last: int) -> slice:
    return slice(first, last + 1) if first <= last else slice(first, last - 1 if last else None, -1)
