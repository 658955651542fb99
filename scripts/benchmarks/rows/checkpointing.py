"""What activation checkpointing costs and saves in pretraining at the paper's batch."""

from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Comparison, Setup
from benchmarks.lung import Epoch


def comparisons(setup: Setup) -> Iterator[Comparison]:
    epoch = Epoch(setup, "pretrain", setup.sizes[-1])
    contenders = {"With": partial(epoch.ours, activation_checkpointing=True), "Without": epoch.ours}
    yield Comparison(f"Batches of {epoch.batch}", "", contenders, 1, epoch.timed, "pairs")
