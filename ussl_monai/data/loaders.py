"""Batches of cached samples."""

import math
from collections.abc import Iterator

import torch
from torch.utils.data import DataLoader, Dataset, Sampler

MAX_WORKERS = 4


class EvenBatches(Sampler[list[int]]):
    """Every sample once, shuffled, in batches of nearly equal size up to `batch_size`.

    A short last batch would give batch norm and the pair losses poor statistics, or none, and
    dropping it would waste much of a small data set.

    With `epoch_size`, an epoch is that many samples whatever the data set's size, from as many
    shuffled passes as it takes. A run's time then does not depend on the data.
    """

    def __init__(self, samples: int, batch_size: int, epoch_size: int | None = None) -> None:
        self.samples = samples
        self.size = epoch_size or samples
        self.batches = max(1, min(math.ceil(self.size / batch_size), self.size // min(2, batch_size)))

    def __len__(self) -> int:
        return self.batches

    def __iter__(self) -> Iterator[list[int]]:
        order = torch.cat([torch.randperm(self.samples) for _ in range(math.ceil(self.size / self.samples))])
        return (batch.tolist() for batch in order[: self.size].tensor_split(self.batches))


def make_loader(
    dataset: Dataset,
    batch_size: int,
    device: str | torch.device,
    *,
    shuffle: bool,
    epoch_size: int | None = None,
) -> DataLoader:
    """Workers feed a GPU. On a CPU they would only take cores from training.

    The loader is torch's: samples are plain tensors, so MONAI's metadata collation has nothing to do.
    """
    on_gpu = torch.device(device).type == "cuda"
    workers = min(MAX_WORKERS, torch.get_num_threads() - 1) if on_gpu else 0
    return DataLoader(
        dataset,
        batch_size=1 if shuffle else batch_size,
        batch_sampler=EvenBatches(len(dataset), batch_size, epoch_size) if shuffle else None,  # type: ignore[arg-type]
        num_workers=workers,
        persistent_workers=workers > 0,
        pin_memory=on_gpu,
    )
