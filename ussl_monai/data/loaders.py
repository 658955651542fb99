"""Feeding samples to the engines."""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils.data import DataLoader, Dataset, Sampler

from ussl_monai.data.datasets import ClipDataset
from ussl_monai.data.threads import map_ahead

MAX_WORKERS = 4


class EvenBatches(Sampler[list[int]]):
    """Every sample once, shuffled, in batches of nearly equal size up to `batch_size`.

    A short last batch would give batch norm and the pair losses poor statistics, or none, and
    dropping it would waste much of a small data set.
    """

    def __init__(self, samples: int, batch_size: int) -> None:
        self.samples = samples
        self.batches = max(1, min(math.ceil(samples / batch_size), samples // 2))

    def __len__(self) -> int:
        return self.batches

    def __iter__(self) -> Iterator[list[int]]:
        return (batch.tolist() for batch in torch.randperm(self.samples).tensor_split(self.batches))


def make_loader(
    dataset: Dataset, batch_size: int, device: str | torch.device, *, shuffle: bool
) -> DataLoader:
    """Workers feed a GPU. On a CPU they would only take cores from training.

    The loader is torch's: samples are plain tensors, so MONAI's metadata collation has nothing to do.
    """
    on_gpu = torch.device(device).type == "cuda"
    workers = min(MAX_WORKERS, torch.get_num_threads() - 1) if on_gpu else 0
    return DataLoader(
        dataset,
        batch_size=1 if shuffle else batch_size,
        batch_sampler=EvenBatches(len(dataset), batch_size) if shuffle else None,  # type: ignore[arg-type]
        num_workers=workers,
        persistent_workers=workers > 0,
        pin_memory=on_gpu,
    )


class ReadAhead:
    """A data set's samples one by one, while threads prepare the next few."""

    def __init__(self, dataset: ClipDataset) -> None:
        self.dataset = dataset

    def __len__(self) -> int:
        return len(self.dataset)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map_ahead(self.dataset.__getitem__, range(len(self)))
