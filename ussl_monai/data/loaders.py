"""Batches of cached samples."""

import math
import os
import sys
from collections.abc import Iterator

import torch
from torch.utils.data import DataLoader, Dataset, Sampler

from ussl_monai.data.processes import from_first, own_share, process_count
from ussl_monai.io import InputError

MAX_WORKERS = 4


class EvenBatches(Sampler[list[int]]):
    """Every sample once, shuffled, in batches of nearly equal size up to `batch_size`.

    A short last batch would give batch norm and the pair losses poor statistics, or none, and
    dropping it would waste much of a small data set.

    With `epoch_size`, an epoch is that many samples whatever the data set's size, from as many
    shuffled passes as it takes. A run's time then does not depend on the data.

    Several processes divide each batch between them, so `batch_size` means the same however many there are.
    """

    def __init__(self, samples: int, batch_size: int, epoch_size: int | None = None) -> None:
        self.samples = samples
        self.size = epoch_size or samples
        least = min(2, batch_size) if process_count() == 1 else 2 * process_count()
        if process_count() > 1 and min(self.size, batch_size) < least:
            raise _too_few(f"A batch has {min(self.size, batch_size)}", "two")
        self.batches = max(1, min(math.ceil(self.size / batch_size), self.size // least))

    def __len__(self) -> int:
        return self.batches

    def __iter__(self) -> Iterator[list[int]]:
        order = torch.cat([torch.randperm(self.samples) for _ in range(math.ceil(self.size / self.samples))])
        return (
            own_share(batch).tolist() for batch in from_first(order[: self.size]).tensor_split(self.batches)
        )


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
    cores = (os.process_cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    workers = min(MAX_WORKERS, max(0, cores - 1)) if on_gpu else 0
    samples = len(dataset)  # type: ignore[arg-type]
    return DataLoader(
        dataset,
        batch_sampler=EvenBatches(samples, batch_size, epoch_size)
        if shuffle
        else _in_order(samples, batch_size),
        num_workers=workers,
        persistent_workers=workers > 0,
        # Python's default would have each worker import MONAI again, which takes seconds.
        multiprocessing_context="fork" if workers and sys.platform == "linux" else None,
        pin_memory=on_gpu,
    )


def _in_order(samples: int, batch_size: int) -> list[list[int]]:
    """Each sample in one process only. A `DistributedSampler` repeats some, to be counted twice."""
    if samples < process_count():
        raise _too_few(f"Validation has {samples}", "one")
    return [batch.tolist() for batch in own_share(torch.arange(samples)).split(batch_size)]


def _too_few(what: str, each: str) -> InputError:
    return InputError(f"{what} samples, and each of {process_count()} processes needs {each}. Start fewer.")
