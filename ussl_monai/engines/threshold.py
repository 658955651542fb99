"""What validation says of a segmentation model (section II-C)."""

from collections.abc import Mapping

import numpy as np
import torch
from monai.engines import SupervisedEvaluator
from monai.networks import eval_mode, one_hot
from skimage.filters import threshold_otsu

from ussl_monai.engines.inferer import to_classes

BINS = 256


def fit_threshold(evaluator: SupervisedEvaluator) -> dict[str, float]:
    """Store in a one-class network Otsu's threshold on the pooled probabilities of the evaluator's data.

    A mean of each image's own threshold would be dragged down by the empty ones.
    """
    network, counts = evaluator.network, np.zeros(BINS)
    with eval_mode(network):
        for batch in evaluator.data_loader:
            logits = evaluator.inferer(evaluator.prepare_batch(batch, evaluator.state.device)[0], network)
            if logits.shape[1] > 1:
                return {}
            counts += np.histogram(logits.sigmoid().cpu().numpy(), BINS, range=(0, 1))[0]
    # Maps that are all one value have nothing to divide, and keep the threshold that they have.
    if np.count_nonzero(counts) > 1:
        upper_edges = np.arange(1, BINS + 1) / BINS
        network.get_buffer("threshold").fill_(threshold_otsu(hist=(counts, upper_edges)))
    return {"threshold": float(network.get_buffer("threshold"))}


def discrete_masks(output: Mapping[str, torch.Tensor]) -> tuple[torch.Tensor, ...]:
    """An engine's logits and soft labels as one-hot masks without the background, for `MeanDice`."""
    classes, half = max(2, output["pred"].shape[1]), torch.tensor(0.5)
    masks = to_classes(output["pred"], half), to_classes(output["label"] - half, half)
    return tuple(one_hot(mask[:, None].long(), classes)[:, 1:] for mask in masks)
