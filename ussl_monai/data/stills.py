"""Stills that share a pass through the network, though each is an iteration of its own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ussl_monai.data.whole import ReadAhead

Sample = dict[str, Any]


@dataclass(frozen=True)
class BatchedStill:
    """The place of one still among `frames` (N, 1, H, W). All N share the list `logits`."""

    frames: torch.Tensor
    index: int
    logits: list[torch.Tensor]

    def predict(self, network: Callable[[torch.Tensor], torch.Tensor]) -> torch.Tensor:
        """Its logits (1, C, H, W). The first still to be asked runs `network` for them all."""
        if not self.logits:
            self.logits.extend(network(self.frames).split(1))
        return self.logits[self.index]


class BatchStills:
    """The same samples in the same order. Up to `batch_size` stills in a row each gain a `still`."""

    def __init__(self, samples: ReadAhead, batch_size: int) -> None:
        self.samples = samples
        self.batch_size = batch_size

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[Sample]:
        waiting: list[Sample] = []
        for sample in self.samples:
            waiting.append(sample)
            if len(sample["image"]) > 1 or len(waiting) == self.batch_size:
                yield from _batched(waiting)
                waiting.clear()
            # A sweep's labels can be large, and must be gone before the next sweep is decoded.
            del sample
        yield from _batched(waiting)


def _batched(samples: Sequence[Sample]) -> Sequence[Sample]:
    if stills := [sample for sample in samples if len(sample["image"]) == 1]:
        frames = torch.cat([sample["image"] for sample in stills])
        logits: list[torch.Tensor] = []
        for index, sample in enumerate(stills):
            sample["still"] = BatchedStill(frames, index, logits)
    return samples
