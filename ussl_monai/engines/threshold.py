"""What validation says of a chosen model's threshold."""

from collections.abc import Iterator, Mapping
from typing import Any, cast

import numpy as np
import torch
from monai.engines import SupervisedEvaluator
from monai.networks import eval_mode, one_hot
from numpy.typing import NDArray
from scipy.special import expit, logit
from skimage.filters import threshold_otsu
from torch.utils.data import DataLoader

from ussl_monai.data import LabelledDataset
from ussl_monai.data.processes import gather
from ussl_monai.engines.inferer import to_classes

BINS = 256
AIMS = (0.8, 0.85, 0.9, 0.95, 0.99, 1)
LOGIT_STEP, MOST_LOGIT = 0.1, 30


def fit_threshold(evaluator: SupervisedEvaluator) -> dict[str, Any]:
    """Store in a one-class network Otsu's threshold on the pooled probabilities (paper B, section II-C).

    A mean of each image's own threshold would be dragged down by the empty ones.
    """
    counts = np.zeros(BINS)
    for logits in _logits(evaluator):
        if logits.shape[1] > 1:
            return {}
        counts += np.histogram(logits.sigmoid().numpy(), BINS, range=(0, 1))[0]
    counts = gather(torch.from_numpy(counts)[None]).sum(dim=0).numpy()
    threshold = evaluator.network.get_buffer("threshold")
    # Maps that are all one value have nothing to divide, and keep the threshold that they have.
    if np.count_nonzero(counts) > 1:
        threshold.fill_(threshold_otsu(hist=(counts, np.arange(1, BINS + 1) / BINS)))
    return {"threshold": float(threshold)}


def list_operating_points(evaluator: SupervisedEvaluator) -> dict[str, Any]:
    """For each sensitivity by clip that validation can show, the highest threshold that reaches it.

    A clip is positive when any of its segments is, so its highest probability decides. Each of those
    thresholds is one clip's own result, so `rounded_points` has a few on a fixed grid, which may be shared.
    """
    dataset = cast(LabelledDataset, cast(DataLoader, evaluator.data_loader).dataset)
    probabilities = gather(torch.cat(list(_logits(evaluator)))).double().sigmoid().flatten().tolist()
    highest: tuple[dict[str, float], ...] = ({}, {})
    for (clip, *_, target), probability in zip(dataset.samples, probabilities, strict=True):
        highest[target][clip.record.image] = max(probability, highest[target].get(clip.record.image, 0))
    negatives, positives = (np.array(list(clips.values())) for clips in highest)

    def points(thresholds: NDArray) -> list[dict[str, float]]:
        return [
            {
                "threshold": float(threshold),
                "sensitivity": float(np.mean(positives >= threshold)),
                "specificity": float(np.mean(negatives < threshold)),
            }
            for threshold in np.unique(thresholds)[::-1]
        ]

    highest_first = np.sort(positives)[::-1]
    reaching = highest_first[np.ceil(np.multiply(AIMS, len(positives)) - 1e-9).astype(int) - 1]
    rounded = expit(np.floor(logit(reaching).clip(-MOST_LOGIT, MOST_LOGIT) / LOGIT_STEP) * LOGIT_STEP)
    patients = ({clip.record.patient for clip, *_, own in dataset.samples if own == t} for t in (0, 1))
    return {
        "positives": len(positives),
        "negatives": len(negatives),
        "class_patients": [len(own) for own in patients],
        "operating_points": points(positives),
        "rounded_points": points(rounded),
    }


def _logits(evaluator: SupervisedEvaluator) -> Iterator[torch.Tensor]:
    for batch in evaluator.data_loader:
        with eval_mode(evaluator.network):
            images = evaluator.prepare_batch(batch, evaluator.state.device)[0]
            logits = evaluator.inferer(images, evaluator.network)
        yield logits.cpu()


def discrete_masks(output: Mapping[str, torch.Tensor]) -> tuple[torch.Tensor, ...]:
    """An engine's logits and soft labels as one-hot masks without the background, for `MeanDice`."""
    classes, half = max(2, output["pred"].shape[1]), torch.tensor(0.5)
    masks = to_classes(output["pred"], half), to_classes(output["label"] - half, half)
    return tuple(one_hot(mask[:, None].long(), classes)[:, 1:] for mask in masks)
