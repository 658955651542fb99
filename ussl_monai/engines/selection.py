"""Which weights a run ends with."""

import copy
import logging
import math
from collections.abc import Callable, Mapping
from typing import Any

import torch
from ignite.engine import Engine, Events
from monai.engines import SupervisedEvaluator, SupervisedTrainer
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
        self.forget(after_epoch)

    def forget(self, after_epoch: float) -> None:
        """Start afresh."""
        self.after_epoch = after_epoch
        self.lowest = math.inf
        self.weights: dict[str, torch.Tensor] = {}
        self.summary: dict[str, float] = {}

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.COMPLETED, self)

    def __call__(self, engine: SupervisedEvaluator) -> None:
        state = engine.state
        metrics = {name: float(value) for name, value in state.metrics.items()}
        if state.epoch > self.after_epoch and metrics[state.key_metric_name] < self.lowest:
            self.lowest = metrics[state.key_metric_name]
            self.weights = copy.deepcopy(self.network.state_dict())
            self.summary = {"best_epoch": state.epoch, **metrics}

    def restore(self) -> dict[str, float]:
        """Put the best weights back into the network. Returns their epoch and validation metrics."""
        if not self.weights:
            raise InputError("No epoch gave a validation loss that is a number. Try a lower --learning_rate.")
        self.network.load_state_dict(self.weights)
        logger.info("Kept %s", ", ".join(f"{name} {value:.3g}" for name, value in self.summary.items()))
        return self.summary

    def state_dict(self) -> dict[str, Any]:
        return {"lowest": self.lowest, "weights": self.weights, "summary": self.summary}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.lowest, self.weights, self.summary = state["lowest"], state["weights"], state["summary"]


class SelectModel:
    """At a trainer's end: restores the best weights, and leaves what validation says as `state.validation`.

    Args:
        thresholds: Fits or lists the chosen weights' thresholds.
    """

    def __init__(
        self,
        best: KeepBest,
        evaluator: SupervisedEvaluator,
        thresholds: Callable[[SupervisedEvaluator], Mapping[str, Any]],
    ) -> None:
        self.best = best
        self.evaluator = evaluator
        self.thresholds = thresholds

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.COMPLETED, self)

    def __call__(self, engine: SupervisedTrainer) -> None:
        if not self.best.weights:
            # `val_interval` may have passed over every epoch that could be chosen.
            self.evaluator.run(max(1, engine.state.epoch))
        engine.state.validation = {**self.best.restore(), **self.thresholds(self.evaluator)}


class DivergedError(InputError):
    """The loss or the weights are no longer numbers."""


class StopIfDiverged:
    """Ends a run before weights that are not numbers can be saved."""

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._check_loss)
        engine.add_event_handler(Events.EPOCH_COMPLETED, self._check_weights)

    def _check_loss(self, engine: SupervisedTrainer) -> None:
        if not math.isfinite(engine.state.output["loss"].item()):
            raise _diverged("loss", engine)

    def _check_weights(self, engine: SupervisedTrainer) -> None:
        """An epoch's last step can ruin them after its loss was taken."""
        if not torch.stack(
            [values.isfinite().all() for values in engine.network.state_dict().values()]
        ).all():
            raise _diverged("network", engine)


def _diverged(what: str, engine: Engine) -> DivergedError:
    return DivergedError(
        f"The {what} stopped being a number (NaN) in epoch {engine.state.epoch}; the bundle's models are "
        "unchanged. Try a lower --learning_rate."
    )
