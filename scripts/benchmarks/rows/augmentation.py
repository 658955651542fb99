"""The seven steps of the M-mode augmentation."""

from collections.abc import Iterator, Mapping
from functools import partial

from benchmarks.harness import OURS, Comparison, Measure, Setup, program
from benchmarks.lung import BATCHES
from benchmarks.stages import WORKERS

CONTENDERS = {OURS: "ours", "MONAI": "monai", "torchvision v2": "torchvision"}
IMAGES = 1024


def comparisons(setup: Setup) -> Iterator[Comparison]:
    for size in setup.sizes:
        options = {"images": IMAGES, "batch_size": 2 * BATCHES[size], "device": setup.device}
        contenders = {
            name: partial(program, "augment", key, *WORKERS, **options) for name, key in CONTENDERS.items()
        }
        yield Comparison(
            f"Batches of {BATCHES[size]} pairs", "8x; 2x", contenders, 1, IMAGES, "images", _each_ratio
        )


def _each_ratio(measures: Mapping[str, Measure]) -> str:
    ours, *peers = measures.values()
    return "; ".join(f"{peer.seconds / ours.seconds:.2f}x" for peer in peers)
