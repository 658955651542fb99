"""The seven steps of the M-mode augmentation."""

from collections.abc import Iterator, Mapping
from functools import partial

from benchmarks.harness import OURS, Comparison, Measure, Setup, program
from benchmarks.lung import BATCHES
from benchmarks.stages import by_workers

PEERS = {"MONAI": "monai", "torchvision v2": "torchvision"}
IMAGES = 1024


def comparisons(setup: Setup) -> Iterator[Comparison]:
    for size in setup.sizes:
        options = {"images": IMAGES, "batch_size": 2 * BATCHES[size], "device": setup.device}
        contenders = {OURS: partial(program, "augment", "ours", **options)}
        for name, key in PEERS.items():
            contenders |= by_workers(name, "augment", key, **options)
        yield Comparison(
            f"Batches of {BATCHES[size]} pairs", "8x; 2x", contenders, 1, IMAGES, "images", _each_ratio
        )


def _each_ratio(measures: Mapping[str, Measure]) -> str:
    best = (min(m.seconds for name, m in measures.items() if name.startswith(peer)) for peer in PEERS)
    return "; ".join(f"{seconds / measures[OURS].seconds:.2f}x" for seconds in best)
