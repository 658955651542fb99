"""How well one predicted mask matches the true one."""

from dataclasses import dataclass

import numpy as np
from monai.metrics.utils import get_mask_edges, get_surface_distance
from numpy.typing import NDArray


@dataclass(frozen=True)
class Overlap:
    """Pixel counts, which add up over frames, and the distances between the two outlines.

    Attributes:
        surface_mean: Average symmetric surface distance. None if either mask is empty.
        surface_95: 95% Hausdorff distance, the larger of the two directions. None likewise.
    """

    predicted: int
    true: int
    shared: int
    surface_mean: float | None
    surface_95: float | None

    @property
    def dice(self) -> float | None:
        """None if both masks are empty."""
        total = self.predicted + self.true
        return 2 * self.shared / total if total else None

    @property
    def jaccard(self) -> float | None:
        """None if both masks are empty."""
        union = self.predicted + self.true - self.shared
        return self.shared / union if union else None


def measure_overlap(
    predicted: NDArray[np.bool_], true: NDArray[np.bool_], spacing: tuple[float, float] | None
) -> Overlap:
    """Compare two (H, W) masks. Distances are in the units of `spacing` (row, column), or else in pixels.

    They equal MONAI's `SurfaceDistanceMetric(symmetric=True)` and `HausdorffDistanceMetric(percentile=95)`,
    from one search for the outlines instead of one for each.
    """
    if predicted.shape != true.shape or predicted.ndim != 2:
        raise ValueError(f"Expected two (H, W) masks of one shape, not {predicted.shape} and {true.shape}.")
    predicted, true = predicted.astype(bool, copy=False), true.astype(bool, copy=False)
    areas = int(np.count_nonzero(predicted)), int(np.count_nonzero(true))
    if not all(areas):
        return Overlap(*areas, 0, None, None)
    either = predicted | true
    box = _extent(either), _extent(either.T)
    first, second = get_mask_edges(predicted[box], true[box], crop=False)
    distances = [
        np.asarray(get_surface_distance(source, target, spacing=spacing), np.float64)
        for source, target in ((first, second), (second, first))
    ]
    return Overlap(
        *areas,
        shared=int(np.count_nonzero(predicted & true)),
        surface_mean=float(np.concatenate(distances).mean()),
        surface_95=float(max(np.percentile(one_way, 95) for one_way in distances)),
    )


def _extent(mask: NDArray) -> slice:
    rows = np.flatnonzero(mask.any(axis=1))
    return slice(rows[0], rows[-1] + 1)
