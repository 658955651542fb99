"""The processes of a `torchrun` job. Outside one, there is a single process and it is the first."""

from typing import cast

import torch
from monai.utils import evenly_divisible_all_gather
from torch import distributed


def process_count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def process_rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def is_first() -> bool:
    """The first process is the one that writes."""
    return process_rank() == 0


def from_first[Value](value: Value) -> Value:
    """The first process's `value`. The others wait for it."""
    box = [value]
    if process_count() > 1:
        distributed.broadcast_object_list(box)
    return box[0]


def own_share(items: torch.Tensor) -> torch.Tensor:
    """This process's part, with nothing repeated to even the parts out. `gather` puts them back in order."""
    return items.tensor_split(process_count())[process_rank()]


def gather(share: torch.Tensor) -> torch.Tensor:
    """All processes' shares, of any lengths, end to end. Gradients flow through the process's own."""
    if process_count() == 1:
        return share
    shares = cast(list, evenly_divisible_all_gather(share.detach().contiguous(), concat=False))
    shares[process_rank()] = share
    return torch.cat(shares)
