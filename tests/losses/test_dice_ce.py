"""MONAI's DiceCELoss, with the arguments that make it the fine-tuning loss of section II-C."""

import pytest
import torch
from monai.losses import DiceCELoss
from torch.nn import functional


def dice_ce(channels):
    binary = channels == 1
    return DiceCELoss(sigmoid=binary, softmax=not binary, include_background=binary, smooth_nr=1, smooth_dr=1)


def dice(probabilities, target):
    overlap, total = (probabilities * target).sum(dim=(2, 3)), (probabilities + target).sum(dim=(2, 3))
    return (1 - (2 * overlap + 1) / (total + 1)).mean()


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
def test_an_empty_target_pushes_every_logit_down_gently(logit):
    logits = torch.full((1, 1, 64, 64), logit, requires_grad=True)
    dice_ce(1)(logits, torch.zeros_like(logits)).backward()
    assert (logits.grad > 0).all()
    assert logits.grad.sum() < 1.25


def test_a_true_negative_costs_nothing():
    assert dice_ce(1)(torch.full((1, 1, 64, 64), -15.0), torch.zeros(1, 1, 64, 64)) < 0.01
