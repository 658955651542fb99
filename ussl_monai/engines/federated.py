"""Training under MONAI's federated `MonaiAlgo`, which runs the trainer once a round and never `run`."""

import copy
import logging
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import torch
from ignite.engine import Events
from monai.bundle import ConfigWorkflow
from monai.engines import SupervisedEvaluator, SupervisedTrainer
from monai.fl.client import MonaiAlgo
from torch.optim.lr_scheduler import LRScheduler

from ussl_monai.data import Inputs, Splits
from ussl_monai.data.processes import is_first
from ussl_monai.engines import workflow
from ussl_monai.engines.publishing import Publisher
from ussl_monai.engines.selection import KeepBest, SelectModel
from ussl_monai.io import InputError

logger = logging.getLogger(__name__)


class Rounds:
    """Does for each round what a config's `run` does once. Attach it after the trainer's other handlers.

    A round ends with its last epoch's weights: the server, not a site's validation, decides what is kept.
    """

    def __init__(
        self,
        publisher: Publisher,
        inputs: Inputs,
        splits: Splits,
        schedule: LRScheduler,
        best: KeepBest | None = None,
    ) -> None:
        self.publisher = publisher
        self.schedule = schedule
        self.best = best
        self.epochs = publisher.run.settings["epochs"]
        self.seconds = 0.0
        publisher.run.claim(splits, publisher.start.digest)
        publisher.run.list_data(inputs, publisher.clips, splits)

    def attach(self, engine: SupervisedTrainer) -> None:
        engine.add_event_handler(Events.STARTED, lambda: self.begin(engine.state.max_epochs - 1))
        engine.add_event_handler(Events.EPOCH_COMPLETED(every=self.epochs), self._restart_schedule)
        engine.add_event_handler(Events.EPOCH_STARTED(once=self.epochs + 1), self._warn_of_restart)
        engine.add_event_handler(Events.COMPLETED, self)

    def begin(self, after_epoch: int) -> None:
        self.started = time.monotonic()
        if self.best:
            self.best.forget(after_epoch)

    def __call__(self, engine: SupervisedTrainer) -> None:
        self.seconds += time.monotonic() - self.started
        if is_first():
            self.publisher.publish(engine, self.seconds)

    def _restart_schedule(self) -> None:
        """Or rounds beyond it would learn at a rate that has decayed to nothing."""
        self.schedule.last_epoch = -1
        self.schedule.step()

    def _warn_of_restart(self) -> None:
        logger.warning(
            "The learning rate's schedule spans %d epochs, and starts again. "
            "To stretch it, set epochs to the rounds times local_epochs.",
            self.epochs,
        )


def site_validator() -> SupervisedEvaluator:
    """The validation engine of the client's training config, built again with a network of its own."""
    client = workflow.federated_client()
    if client is None:
        raise InputError("validate#evaluator in evaluate.json is for MonaiAlgo. Run the config as it is.")
    training = client.train_workflow
    config = copy.deepcopy(training.parser[""]) if isinstance(training, ConfigWorkflow) else {}
    if config and "validate" not in config:
        raise InputError("Pretraining has no validation. Give MonaiAlgo config_evaluate_filename=None.")
    file = Path(client.bundle_root) / "configs" / "train.json"
    overrides: dict[str, Any] = config | client.eval_kwargs | {"validate#handlers": []}
    validation = ConfigWorkflow(str(file), logging_file=False, **overrides)
    validation.initialize()
    return validation.evaluator


def install_global(client: MonaiAlgo, weights: Mapping[str, Any]) -> None:
    """Make the server's final `weights` the site's model, with thresholds from the site's validation data."""
    trainer = cast(SupervisedTrainer, client.trainer)
    tensors = {name: torch.as_tensor(values) for name, values in weights.items()}
    shapes = {name: values.shape for name, values in trainer.network.state_dict().items()}
    if {name: values.shape for name, values in tensors.items()} != shapes:
        raise InputError("The global weights do not fit this site's network. Give all sites one recipe.")
    if not all(values.isfinite().all() for values in tensors.values()):
        raise InputError("The global weights are not all numbers (NaN). Use an earlier round's.")
    trainer.network.load_state_dict(tensors)
    handlers = cast(ConfigWorkflow, client.train_workflow).train_handlers
    (rounds,) = (handler for handler in handlers if isinstance(handler, Rounds))
    rounds.begin(after_epoch=0)
    for handler in handlers:
        if isinstance(handler, SelectModel | Rounds):
            handler(trainer)
