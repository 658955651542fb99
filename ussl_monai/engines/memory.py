"""Saying what to do when a batch does not fit."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from ignite.engine import Events
from monai.engines import SupervisedTrainer

from ussl_monai.data.processes import is_first
from ussl_monai.engines.run import Run
from ussl_monai.io import InputError
from ussl_monai.io.errors import causes

# On a CPU, torch and oneDNN have no error type for it.
_WORDS = ("allocate memory", "not enough memory", "bad_alloc", "could not create a primitive")

logger = logging.getLogger(__name__)


@contextmanager
def explain_memory(trainer: SupervisedTrainer, run: Run) -> Iterator[None]:
    """The system may also kill a process that fills the memory. A marker lets the next attempt say so."""
    advice = "Add --activation_checkpointing true, for the same result in less."
    if run.settings.get("activation_checkpointing"):
        advice = "Lower --batch_size."
    marker = run.folder / ".first_step"
    if is_first():
        if marker.exists():
            logger.warning("The last attempt was killed in its first step, perhaps for memory. %s", advice)
        marker.touch()
        first_step = Events.ITERATION_COMPLETED(once=trainer.state.iteration + 1)
        trainer.add_event_handler(first_step, lambda: marker.unlink())
    try:
        yield
    except Exception as error:
        if any(map(_is_out_of_memory, causes(error))):
            raise InputError(
                f"A batch does not fit in the memory of {trainer.state.device}. {advice}"
            ) from error
        raise
    finally:
        if is_first():
            marker.unlink(missing_ok=True)


def _is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or (
        isinstance(error, RuntimeError) and any(word in str(error) for word in _WORDS)
    )
