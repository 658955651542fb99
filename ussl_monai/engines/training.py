"""A training run from wherever it stands to its installed model."""

import logging

from monai.engines import SupervisedTrainer

from ussl_monai.data.processes import from_first, is_first
from ussl_monai.engines.memory import explain_memory
from ussl_monai.engines.publishing import Publisher
from ussl_monai.engines.selection import DivergedError
from ussl_monai.engines.state import RunState
from ussl_monai.io import InputError

LAST_GOOD = "last_good.pt"

logger = logging.getLogger(__name__)


def train(trainer: SupervisedTrainer, state: RunState, publisher: Publisher) -> None:
    """A run that has finished before is not trained again: its model is installed as it is."""
    try:
        _train(trainer, state, publisher)
    finally:
        # In a notebook the process lives on after an error.
        publisher.run.release()


def _train(trainer: SupervisedTrainer, state: RunState, publisher: Publisher) -> None:
    run = publisher.run
    if from_first(run.finished):
        logger.info("This run has finished before, in %s", run.folder)
        if is_first():
            publisher.install()
    else:
        state.resume(trainer)
        _run_epochs(trainer, state, publisher)
        if is_first():
            publisher.publish(trainer, state.seconds)
    if is_first():
        state.file.unlink(missing_ok=True)


def _run_epochs(trainer: SupervisedTrainer, state: RunState, publisher: Publisher) -> None:
    try:
        with explain_memory(trainer, publisher.run):
            trainer.run()
    except DivergedError as error:
        if state.epoch and is_first():
            state.restore()
            kept = publisher.store(LAST_GOOD)
            error.add_note(f"The weights after epoch {state.epoch} are kept, for --init: {kept}")
        raise
    except BaseException as error:
        if state.epoch:
            error.add_note(
                f"Epoch {state.epoch} of {trainer.state.max_epochs} is saved in {state.file.parent}."
            )
        if not isinstance(error, InputError):
            error.add_note("Run the same command to continue.")
        raise
