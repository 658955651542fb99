"""A stage of either bundle under a stopwatch."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import Finished, Measure, Setup, program, python

STOPWATCH = {"_target_": "benchmarks.stopwatch.Stopwatch"}
KEEP_MEMORY = {"_target_": "ussl_monai.engines.keep_freed_memory"}
CORES = os.process_cpu_count()
WORKERS = (0, CORES)


def run_stage(
    setup: Setup, bundle: Path, stage: str, overlay: Mapping[str, Any], **settings: object
) -> Finished:
    """A stage through MONAI's command line, with `overlay` as a second config."""
    folder = setup.new_folder()
    (folder / "overlay.json").write_text(json.dumps(overlay))
    files = [str(bundle / f"configs/{stage}.json"), str(folder / "overlay.json")]
    settings |= {"config_file": files, "output_dir": folder / "run", "device": setup.device}
    return python("-m", "monai.bundle", "run", **settings)


def step_watch(warm_up: int, steps: int) -> dict[str, object]:
    return {"_target_": "benchmarks.stopwatch.StepWatch", "warm_up": warm_up, "steps": steps}


def by_workers(
    name: str, *arguments: object, counts: Sequence[int] = WORKERS, **options: object
) -> dict[str, Callable[[], Measure]]:
    """A peer's `program` as one contender for each of the `counts` of loader workers."""
    return {f"{name}, {n} workers": partial(program, *arguments, workers=n, **options) for n in counts}


def timed(finished: Finished, note: str = "") -> Measure:
    return Measure(finished.report["seconds"], finished.memory, note)
