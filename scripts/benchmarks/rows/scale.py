"""Pretraining from an empty cache to the installed model of one epoch, and on ten times the clips."""

from collections.abc import Iterator, Mapping
from functools import partial

from benchmarks.clips import write_folder
from benchmarks.harness import Comparison, Measure, Setup
from benchmarks.lung import BATCHES, cache_size, new_bundle
from benchmarks.stages import STOPWATCH, run_stage, timed

USUAL = 2 * BATCHES["small"]
OVERLAY = {"watch": STOPWATCH, "+initialize": ["$@watch.start()"], "+run": ["$@watch.stop()"]}


def comparisons(setup: Setup) -> Iterator[Comparison]:
    contenders = {f"{count} clips": partial(_run, setup, count) for count in (USUAL, 10 * USUAL)}
    yield Comparison("One epoch", "At most 10 times the time; flat memory", contenders, 1, verdict=_growth)


def _run(setup: Setup, count: int) -> Measure:
    bundle, data = new_bundle(setup), write_folder(setup, "small", ["train"] * count, bounds=True)
    settings = {"init": "random", "reserve": False, "epochs": 1, "batch_size": BATCHES["small"]}
    return timed(run_stage(setup, bundle, "pretrain", OVERLAY, **settings, **data), cache_size(bundle))


def _growth(measures: Mapping[str, Measure]) -> str:
    usual, tenfold = measures.values()
    time, memory = tenfold.seconds / usual.seconds, tenfold.memory / usual.memory
    return f"{time:.1f} times the time, {memory:.2f} times the memory"
