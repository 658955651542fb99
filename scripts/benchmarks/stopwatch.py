"""Timing from inside a process. The harness reads the last line of JSON that it prints."""

import json
import os
import time
from collections.abc import Callable
from statistics import median

import torch
from ignite.engine import Engine, Events


def now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.monotonic()


def report(**facts: object) -> None:
    print(json.dumps(facts), flush=True)


def seconds_for(work: Callable[[], object], repeats: int = 1) -> float:
    """The median."""
    taken = []
    for _ in range(repeats):
        started = now()
        work()
        taken.append(now() - started)
    return median(taken)


class Stopwatch:
    """Times from `start` to `stop`. As a handler, from the end of the first step to the end of its epoch."""

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.ITERATION_COMPLETED(once=1), self.start)
        engine.add_event_handler(Events.EPOCH_COMPLETED, self.stop)

    def start(self) -> None:
        self.started = now()

    def stop(self) -> None:
        report(seconds=now() - self.started)


class StepWatch(Stopwatch):
    """Times the `steps` that follow the first `warm_up`."""

    def __init__(self, warm_up: int, steps: int) -> None:
        self.first, self.last = warm_up, warm_up + steps

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.ITERATION_COMPLETED(once=self.first), self.start)
        engine.add_event_handler(Events.ITERATION_COMPLETED(once=self.last), self.stop)


class LeaveAtFirstStep:
    """Reports when the first batch is ready, and ends the process."""

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.ITERATION_STARTED, self)

    def __call__(self) -> None:
        report(reached=now())
        os._exit(0)
