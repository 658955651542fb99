"""A second pretraining run on cached data, from the process's start to its first step."""

from collections.abc import Iterator, Mapping

from benchmarks.harness import OURS, Comparison, Finished, Measure, Setup, python
from benchmarks.lung import Epoch, new_bundle
from benchmarks.stages import run_stage

LEAVE = {"+train#handlers": [{"_target_": "benchmarks.stopwatch.LeaveAtFirstStep"}]}
IMPORT = "import monai, os, time; print('{\"reached\": %f}' % time.monotonic(), flush=True); os._exit(0)"


def comparisons(setup: Setup) -> Iterator[Comparison]:
    epoch, bundle = Epoch(setup, "pretrain", setup.sizes[-1]), new_bundle(setup)
    settings = {"init": "random", "reserve": False, "cache_dir": epoch.cache, **epoch.data}

    def ours() -> Measure:
        return _until_reached(run_stage(setup, bundle, "pretrain", LEAVE, **settings))

    ours()
    contenders = {OURS: ours, "`import monai`": lambda: _until_reached(python("-c", IMPORT))}
    yield Comparison(f"{epoch.train} cached clips", "Within 3 s", contenders, verdict=_delay)


def _until_reached(finished: Finished) -> Measure:
    return Measure(finished.report["reached"] - finished.started, finished.memory)


def _delay(measures: Mapping[str, Measure]) -> str:
    ours, importing = measures.values()
    return f"{ours.seconds - importing.seconds:.1f} s later"
