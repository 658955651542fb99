import numpy as np
import pytest
import torch
from monai.metrics import compute_average_surface_distance, compute_hausdorff_distance
from scipy.ndimage import gaussian_filter

from ussl_monai.metrics.overlap import Overlap, measure_overlap


def blobs(seed):
    return gaussian_filter(np.random.default_rng(seed).normal(size=(2, 30, 44)), (0, 3, 3)) > 0.05


def outline(mask):
    padded = np.pad(mask, 1)
    inner = padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]
    return np.argwhere(mask & ~inner)


@pytest.mark.parametrize("spacing", [None, (0.3, 0.1)])
@pytest.mark.parametrize("seed", range(5))
def test_agrees_with_every_pair_of_outline_pixels(seed, spacing):
    predicted, true = blobs(seed)
    pairs = np.linalg.norm((outline(predicted)[:, None] - outline(true)) * (spacing or 1), axis=2)
    there, back = pairs.min(axis=1), pairs.min(axis=0)
    overlap = measure_overlap(predicted, true, spacing)
    assert overlap.surface_mean == pytest.approx(np.concatenate([there, back]).mean())
    assert overlap.surface_95 == pytest.approx(max(np.percentile(there, 95), np.percentile(back, 95)))
    assert overlap.jaccard == pytest.approx((predicted & true).sum() / (predicted | true).sum())
    assert overlap.dice == pytest.approx(2 * overlap.jaccard / (1 + overlap.jaccard))


def test_agrees_with_monai_metrics():
    masks = blobs(0)
    batches = torch.from_numpy(masks)[:, None, None]
    options = {"include_background": True, "spacing": (0.3, 0.1)}
    overlap = measure_overlap(*masks, options["spacing"])
    mean = compute_average_surface_distance(*batches, symmetric=True, **options)
    hausdorff = compute_hausdorff_distance(*batches, percentile=95, **options)
    assert (overlap.surface_mean, overlap.surface_95) == pytest.approx((mean.item(), hausdorff.item()))


def test_spacing_is_row_then_column():
    predicted, true = np.zeros((2, 9, 9), bool)
    predicted[1, 4] = true[5, 4] = True
    assert measure_overlap(predicted, true, (0.5, 7.0)) == Overlap(1, 1, 0, 2.0, 2.0)


def test_empty_and_full_masks():
    empty, full = np.zeros((4, 5), bool), np.ones((4, 5), bool)
    nothing, missed = measure_overlap(empty, empty, None), measure_overlap(empty, full, None)
    assert (nothing.dice, nothing.jaccard, nothing.surface_mean) == (None, None, None)
    assert (missed, missed.dice, missed.jaccard) == (Overlap(0, 20, 0, None, None), 0, 0)
    assert measure_overlap(full, full, None) == Overlap(20, 20, 20, 0, 0)


def test_shapes_must_match():
    with pytest.raises(ValueError, match="one shape"):
        measure_overlap(np.ones((1, 5), bool), np.ones((4, 5), bool), None)
