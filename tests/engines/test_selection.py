import math

import pytest
import torch
from ignite.metrics import Average
from monai.engines import SupervisedEvaluator

from ussl_monai.engines import KeepBest
from ussl_monai.io import InputError


def select(*losses, after_epoch=0):
    network = torch.nn.Linear(1, 1)
    best = KeepBest(network, after_epoch=after_epoch)
    evaluator = SupervisedEvaluator(
        "cpu",
        [{"image": torch.zeros(1, 1)}],
        network,
        key_val_metric={"loss": Average(lambda output: output["pred"].item())},
        val_handlers=[best],
        decollate=False,
    )
    for epoch, loss in enumerate(losses, 1):
        torch.nn.init.constant_(network.bias, loss)
        evaluator.run(epoch)
    return best.restore()["best_epoch"], network.bias.item()


def test_the_lowest_loss_wins_even_after_a_first_that_is_no_number():
    assert select(math.nan, 3, 2, math.nan, 4) == (3, 2)
    assert select(1, 3, 2, after_epoch=1.5) == (3, 2)
    with pytest.raises(InputError, match="validation loss"):
        select(math.nan, math.nan)
