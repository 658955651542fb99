"""An epoch of the paper's fine-tuning, with its validation."""

from collections.abc import Iterator

from benchmarks.harness import Comparison, Setup
from benchmarks.lung import Epoch


def comparisons(setup: Setup) -> Iterator[Comparison]:
    for size in setup.sizes:
        yield Epoch(setup, "finetune", size).against({"Stock MONAI": "stock_lung"}, "2x")
