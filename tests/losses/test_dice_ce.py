"""The bone bundle's fine-tuning loss (section II-C), as its config builds it."""

from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from monai.bundle import ConfigParser
from torch.nn import functional

CONFIG = Path(__file__).parents[2] / "bundles/bone_segmentation/configs/train.json"


def dice_ce(channels):
    config = {
        "loss": ConfigParser.load_config_file(CONFIG)["loss"],
        "task": SimpleNamespace(channels=channels),
    }
    return ConfigParser(config).get_parsed_content("loss")


def dice(probabilities, target):
    overlap, total = (probabilities * target).sum(dim=(2, 3)), (probabilities + target).sum(dim=(2, 3))
    return (1 - 2 * overlap / total).mean()


def test_one_channel_is_bce_plus_dice():
    logits, target = torch.randn(2, 1, 8, 8), torch.rand(2, 1, 8, 8)
    expected = functional.binary_cross_entropy(logits.sigmoid(), target) + dice(logits.sigmoid(), target)
    torch.testing.assert_close(dice_ce(1)(logits, target), expected)


def test_several_channels_are_cross_entropy_plus_the_foregrounds_dice():
    logits, target = torch.randn(2, 3, 8, 8), torch.randn(2, 3, 8, 8).softmax(dim=1)
    entropy = -(target * logits.log_softmax(dim=1)).sum(dim=1).mean()
    expected = entropy + dice(logits.softmax(dim=1)[:, 1:], target[:, 1:])
    torch.testing.assert_close(dice_ce(3)(logits, target), expected)


@pytest.mark.parametrize("logit", [-12.0, -6.0, 0.0, 12.0])
def test_an_empty_target_is_taught_by_bce_alone(logit):
    """A Dice term that rewards empty output draws a network into predicting nothing anywhere."""
    logits, empty = torch.full((1, 1, 64, 64), logit, requires_grad=True), torch.zeros(1, 1, 64, 64)
    losses = dice_ce(1)(logits, empty), functional.binary_cross_entropy_with_logits(logits, empty)
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits)[0] for loss in losses), atol=0, rtol=1e-4)
