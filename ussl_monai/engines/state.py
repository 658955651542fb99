"""A run's state at the end of a finished epoch."""

import logging
import time
from collections.abc import Mapping
from typing import Any, Protocol

from ignite.engine import Events
from monai.engines import SupervisedTrainer

from ussl_monai.data.processes import from_first, is_first
from ussl_monai.engines.folder import STATE
from ussl_monai.engines.run import Run
from ussl_monai.io import InputError
from ussl_monai.io.errors import NewerFormatError
from ussl_monai.networks.tensors import load_tensors, save_tensors

FORMAT_VERSION = 1
# The paper-size TransUNet's state is 1.7 GB, and its epoch can be a dozen steps.
GPU_INTERVAL_S = 60

logger = logging.getLogger(__name__)


class Stateful(Protocol):
    def state_dict(self) -> Mapping[str, Any]: ...

    def load_state_dict(self, state: Mapping[str, Any], /) -> object: ...


class RunState:
    """Keeps `parts` in the run's `state.pt`. The epoch number is the random state: see `Reseed`.

    It is no handler in the config, so that a host which sets the weights itself does not lose them to it.

    Args:
        interval_s: The least time between saves. By default none on a CPU, and a minute on a GPU.

    Attributes:
        epoch: The last one saved.
    """

    def __init__(self, run: Run, parts: Mapping[str, Stateful], *, interval_s: float | None = None) -> None:
        self.file = run.folder / STATE
        self.parts = parts
        self.interval_s = interval_s
        self.epoch = 0
        self.started = self.saved = time.monotonic()

    @property
    def seconds(self) -> float:
        """Spent on the epochs so far, in this attempt and earlier ones."""
        return time.monotonic() - self.started

    def resume(self, trainer: SupervisedTrainer) -> None:
        """Go on from the file, if there is one, and have `trainer` renew it as epochs end."""
        self.started = self.saved = time.monotonic()
        if self.file.exists():
            stored = self.restore()
            trainer.state.epoch = self.epoch
            trainer.state.iteration = self.epoch * trainer.state.epoch_length
            trainer.state.samples_seen = stored["samples_seen"]
            self.started -= stored["seconds"]
            trainer.add_event_handler(Events.STARTED, _restore_scaler, stored["scaler"])
            logger.info("Resuming after epoch %d of %d", self.epoch, trainer.state.max_epochs)
        if from_first(self.epoch) != self.epoch:
            raise InputError(
                f"{self.file} differs between the machines. Put the bundle on storage that they share."
            )
        trainer.add_event_handler(Events.EPOCH_COMPLETED, self._save)

    def restore(self) -> dict[str, Any]:
        """Load the parts. Returns the rest of the file."""
        stored = load_tensors(self.file, "Delete it to start the run again")
        if stored.get("format_version") != FORMAT_VERSION:
            raise NewerFormatError(self.file)
        parts = stored.pop("parts")
        for name, part in self.parts.items():
            part.load_state_dict(parts[name])
        self.epoch = stored["epoch"]
        return stored

    def _save(self, trainer: SupervisedTrainer) -> None:
        # After the last epoch comes the model itself.
        if trainer.state.epoch == trainer.state.max_epochs or not from_first(self._is_due(trainer)):
            return
        if is_first():
            state = {
                "format_version": FORMAT_VERSION,
                "epoch": trainer.state.epoch,
                "samples_seen": trainer.state.samples_seen,
                "seconds": self.seconds,
                "scaler": trainer.scaler and trainer.scaler.state_dict(),
                "parts": {name: part.state_dict() for name, part in self.parts.items()},
            }
            save_tensors(self.file, state)
        self.epoch, self.saved = trainer.state.epoch, time.monotonic()

    def _is_due(self, trainer: SupervisedTrainer) -> bool:
        usual = GPU_INTERVAL_S if trainer.state.device.type == "cuda" else 0
        return time.monotonic() - self.saved >= (usual if self.interval_s is None else self.interval_s)


def _restore_scaler(trainer: SupervisedTrainer, state: dict[str, Any] | None) -> None:
    """MONAI makes mixed precision's loss scaler as a run starts."""
    if trainer.scaler and state:
        trainer.scaler.load_state_dict(state)
