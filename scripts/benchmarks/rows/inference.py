"""Lung inference from file to probability, warm: the second of two passes over a folder."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from benchmarks.clips import COUNTS, describe, write_folder, write_located
from benchmarks.harness import OURS, Comparison, Measure, Setup
from benchmarks.lung import new_bundle
from benchmarks.stages import KEEP_MEMORY, STOPWATCH, by_workers, run_stage, timed
from benchmarks.table import ratio
from ussl_monai.mmode.plan import SEGMENT_S

STEPS = [
    "@record",
    KEEP_MEMORY,
    "$@evaluator.run()",
    "$@watch.start()",
    "$@evaluator.run()",
    "$@watch.stop()",
]


def comparisons(setup: Setup) -> Iterator[Comparison]:
    bundle, few = new_bundle(setup), write_folder(setup, "small", ["train"] * 4 + ["val"] * 2, bounds=True)
    run_stage(setup, bundle, "train", {}, init="random", epochs=1, **few)
    for size in setup.sizes:
        data, located, count = write_folder(setup, size), write_located(setup, size), COUNTS[size]
        contenders = {
            OURS: partial(_ours, setup, bundle, data, pictures=False),
            **by_workers("Stock MONAI", "stock_mmodes", "predict", located, device=setup.device),
        }
        verdict = partial(_verdict, count * SEGMENT_S)
        yield Comparison(
            describe(size), "5x; 10x as fast as it plays", contenders, 1, count, "clips", verdict
        )
        drawing = {OURS: partial(_ours, setup, bundle, data, pictures=True)}
        yield Comparison("The same, with a picture of each", "", drawing, 1, count, "clips", verdict)


def _ours(setup: Setup, bundle: Path, data: dict[str, Path], *, pictures: bool) -> Measure:
    overlay = {"watch": STOPWATCH, "run": STEPS}
    return timed(run_stage(setup, bundle, "inference", overlay, pictures=pictures, **data))


def _verdict(played_s: float, measures: Mapping[str, Measure]) -> str:
    playing = f"{played_s / measures[OURS].seconds:.0f}x as fast as it plays"
    return "; ".join(filter(None, [ratio(measures), playing]))
