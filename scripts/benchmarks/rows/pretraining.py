"""An epoch of the paper's Barlow Twins pretraining."""

from collections.abc import Iterator

from benchmarks.harness import Comparison, Setup
from benchmarks.lung import Epoch


def comparisons(setup: Setup) -> Iterator[Comparison]:
    peers = {"Stock MONAI": "stock_lung", "lightly": "lightly_lung"}
    target = "2.5x, in no more memory" if setup.device == "cpu" else "3x"
    for size in setup.sizes:
        yield Epoch(setup, "pretrain", size).against(peers, target)
