"""One progress bar for a whole run."""

import logging
import time

from ignite.engine import Engine, Events
from tqdm import tqdm

from ussl_monai.data.processes import is_first

HOUR_S = 3600

logger = logging.getLogger(__name__)


class Progress:
    """Shows the time left over all epochs, where Ignite's bar knows of one epoch only.

    Args:
        advice: Said, with the estimate, as soon as the run looks like taking an hour or more.
    """

    def __init__(self, name: str, *, unit: str = "batch", advice: str = "") -> None:
        self.name = name
        self.unit = unit
        self.advice = advice

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.STARTED, self._start)
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._step)
        engine.add_event_handler(Events.COMPLETED, lambda: self.bar.close())
        engine.add_event_handler(Events.EXCEPTION_RAISED, self._close_and_raise)

    def _start(self, engine: Engine) -> None:
        self.total = (engine.state.max_epochs or 1) * (engine.state.epoch_length or 1)
        self.done = engine.state.iteration
        hidden = {} if is_first() else {"disable": True}
        self.bar = tqdm(
            desc=self.name,
            total=self.total,
            initial=self.done,
            unit=self.unit,
            smoothing=0.1,
            mininterval=1,
            **hidden,
        )

    def _close_and_raise(self, error: BaseException) -> None:
        """Or the bar would be drawn again after the error's message."""
        if hasattr(self, "bar"):
            self.bar.close()
        raise error

    def _step(self, engine: Engine) -> None:
        state = engine.state
        if isinstance(state.output, dict) and "loss" in state.output:
            loss = state.output["loss"].item()
            self.bar.set_postfix_str(
                f"epoch {state.epoch}/{state.max_epochs}, loss {loss:.3f}", refresh=False
            )
        self.bar.update()
        # The first step also pays for setting up, so the second is the one to go by.
        if state.iteration == self.done + 1:
            self.first_step_ended = time.monotonic()
        elif state.iteration == self.done + 2 and self.advice:
            hours = (time.monotonic() - self.first_step_ended) * (self.total - self.done) / HOUR_S
            if hours >= 1:
                self.bar.clear()
                logger.warning("This run will take about %.1f hours. %s", hours, self.advice)
