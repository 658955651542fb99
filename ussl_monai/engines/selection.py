"""Which weights a run ends with."""

import copy
import logging
import math

import torch
from ignite.engine import Engine, Events
from monai.engines import Evaluator
from torch import nn

from ussl_monai.io import InputError

logger = logging.getLogger(__name__)


class KeepBest:
    """On a validation engine: remembers the weights with the lowest key metric, for `restore`.

    It compares for itself, since MONAI takes a first value of NaN as a best that nothing can beat.

    Args:
        after_epoch: Weights up to this epoch are not chosen. While the learning rate is high, a small
            validation set makes some of them look best by chance.
    """

    def __init__(self, network: nn.Module, *, after_epoch: float = 0) -> None:
        self.network = network
        self.after_epoch = after_epoch
        self.lowest = math.inf
        self.weights: dict[str, torch.Tensor] = {}
        self.summary: dict[str, float] = {}

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.COMPLETED, self)

    def __call__(self, engine: Evaluator) -> None:
        state = engine.state
        if state.epoch > self.after_epoch and state.metrics[state.key_metric_name] < self.lowest:
            self.lowest = state.metrics[state.key_metric_name]
            self.weights = copy.deepcopy(self.network.state_dict())
            self.summary = {"best_epoch": state.epoch, **state.metrics}

    def restore(self) -> dict[str, float]:
        """Put the best weights back into the network. Returns their epoch and validation metrics."""
        if not self.weights:
            raise InputError("No epoch gave a validation loss that is a number. Try a lower --learning_rate.")
        self.network.load_state_dict(self.weights)
        logger.info("Kept %s", ", ".join(f"{name} {value:.3g}" for name, value in self.summary.items()))
        return self.summary


class StopIfDiverged:
    """Ends a run whose loss is no longer a number, before its weights can be installed."""

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.ITERATION_COMPLETED, self)

    def __call__(self, engine: Engine) -> None:
        if not math.isfinite(engine.state.output["loss"].item()):  # type: ignore[index]
            raise InputError(
                f"The loss stopped being a number in epoch {engine.state.epoch}; the bundle's models are "
                "unchanged. Try a lower --learning_rate."
            )
