"""What the lung rows share: the bundle, its cache and the training comparisons."""

from collections.abc import Callable, Mapping
from pathlib import Path

from benchmarks.clips import write_folder
from benchmarks.harness import OURS, Comparison, Measure, Setup
from benchmarks.stages import CORES, STOPWATCH, WORKERS, by_workers, run_stage, timed
from ussl_monai.apps.bundles import copy_bundle

BATCHES = {"small": 32, "large": 128}
# A longer epoch goes over them again. Making a clip takes far longer than a GPU trains on it.
MOST_CLIPS = {"train": 384, "val": 128}


def new_bundle(setup: Setup) -> Path:
    return copy_bundle("lung_sliding", setup.new_folder())


def cache_size(bundle: Path) -> str:
    segments = len(list(bundle.glob("cache/segments/*/*.npy")))
    each = sum(file.stat().st_size for file in (bundle / "cache").rglob("*") if file.is_file()) / segments
    return f"cache {each / 1e6:.2f} MB a segment, {19_000 * each / 1e9:.1f} GB for 19,000"


class Epoch:
    """One epoch of the paper's recipe from random weights. Its first step is not timed.

    `mode` is `pretrain`, `finetune` or `linear`. The last two end with validation, on a quarter as many
    segments as are timed in training, up to `MOST_CLIPS`.
    """

    def __init__(self, setup: Setup, mode: str, size: str, *, steps: int | None = None) -> None:
        self.setup, self.mode, self.batch = setup, mode, BATCHES[size]
        self.timed = self.batch * (steps or (2 if setup.device == "cpu" else 150))
        self.samples = self.batch + self.timed
        self.train = min(self.samples, MOST_CLIPS["train"])
        self.val = 0 if mode == "pretrain" else min(self.timed // 4, MOST_CLIPS["val"])
        self.data = write_folder(setup, "small", ["train"] * self.train + ["val"] * self.val, bounds=True)
        self.cache = setup.scratch / "lung_cache"

    def ours(self, watch: object = STOPWATCH, **settings: object) -> Measure:
        stage = "pretrain" if self.mode == "pretrain" else "train"
        settings |= {"init": "random", "epochs": 1, "batch_size": self.batch, "cache_dir": self.cache}
        settings |= {"reserve": False} if stage == "pretrain" else {"mode": self.mode}
        overlay = {"+train#handlers": [watch], "train#dataloader#epoch_size": self.samples}
        return timed(run_stage(self.setup, new_bundle(self.setup), stage, overlay, **self.data, **settings))

    def against(self, peers: Mapping[str, str], target: str) -> Comparison:
        """`peers` has each one's module under its name. They map M-modes from the cache that `ours` makes."""
        sizes = {"train": self.train, "val": self.val, "samples": self.samples, "batch_size": self.batch}
        contenders: dict[str, Callable[[], Measure]] = {OURS: self.ours}
        device = self.setup.device
        options = {"device": device, "counts": WORKERS if device == "cpu" else (CORES // 2, CORES), **sizes}
        for name, module in peers.items():
            contenders |= by_workers(name, module, self.mode, self.cache, **options)
        unit = "pairs" if self.mode == "pretrain" else "M-modes"
        return Comparison(f"Batches of {self.batch}", target, contenders, 1, self.timed, unit)
