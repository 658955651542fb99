"""Whether MONAI's `compile` pays in training. On a GPU it records CUDA graphs too."""

from collections.abc import Iterator
from functools import partial

from benchmarks.bone import train_steps
from benchmarks.harness import Comparison, Setup
from benchmarks.lung import Epoch
from benchmarks.stages import step_watch

COMPILED = {"train#trainer#compile": True, "train#trainer#compile_kwargs": {"mode": "reduce-overhead"}}
# The first step compiles, and the next few record the graphs.
WARM_UP = 5


def comparisons(setup: Setup) -> Iterator[Comparison]:
    on_cpu = setup.device == "cpu"
    steps = 20 if on_cpu else 50
    epoch = Epoch(setup, "pretrain", "small" if on_cpu else "large", steps=WARM_UP + steps)
    recipe, batch = ("fast", 8) if on_cpu else ("paper", 16)
    lung = partial(epoch.ours, step_watch(WARM_UP, steps))
    bone = partial(train_steps, setup, "train", recipe, batch=batch, warm_up=WARM_UP, steps=steps)
    for work, train, amount, unit in (
        (f"Lung pretraining, batches of {epoch.batch}", lung, epoch.batch, "pairs"),
        (f"Bone fine-tuning, {recipe}", bone, batch, "images"),
    ):
        contenders = {"Compiled": partial(train, **COMPILED), "As shipped": train}
        yield Comparison(work, "", contenders, 1, amount * steps, unit)
