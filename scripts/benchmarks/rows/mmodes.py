"""A folder of clips to cached M-modes: identifying, decoding, locating the line, cutting and storing."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.clips import COUNTS, describe, write_folder, write_located
from benchmarks.harness import OURS, Comparison, Measure, Setup
from benchmarks.lung import cache_size, new_bundle
from benchmarks.stages import KEEP_MEMORY, STOPWATCH, by_workers, run_stage, timed

# The pretraining config as far as its cache. Like the peer, it has imported its reader beforehand.
STEPS = ["$import ussl_monai.io.dicom", "$@watch.start()", "@splits", KEEP_MEMORY, "@clips", "$@watch.stop()"]


def comparisons(setup: Setup) -> Iterator[Comparison]:
    for size in setup.sizes:
        data = write_folder(setup, size)
        contenders = {
            OURS: partial(_ours, setup, data),
            **by_workers("LoadImage and numpy", "stock_mmodes", "cache", write_located(setup, size)),
        }
        yield Comparison(describe(size), "5x", contenders, 1, COUNTS[size], "clips")


def _ours(setup: Setup, data: dict[str, Path]) -> Measure:
    bundle, overlay = new_bundle(setup), {"watch": STOPWATCH, "run": STEPS}
    finished = run_stage(setup, bundle, "pretrain", overlay, init="random", reserve=False, **data)
    return timed(finished, cache_size(bundle))
