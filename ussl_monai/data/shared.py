"""Short inputs that share a pass through the network, though each is an iteration of its own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ussl_monai.data.whole import ReadAhead

Sample = dict[str, Any]


@dataclass(frozen=True)
class Share:
    """The place of one input among several, each with its `images` (N, 1, H, W). All hold one `logits`."""

    images: Sequence[torch.Tensor]
    index: int
    logits: list[torch.Tensor]

    def predict(self, network: Callable[[torch.Tensor], torch.Tensor]) -> torch.Tensor:
        """Its own logits. The first input to be asked runs `network` for them all."""
        if not self.logits:
            self.logits.extend(network(torch.cat(list(self.images))).split(list(map(len, self.images))))
        return self.logits[self.index]


class SharePasses:
    """The same samples in the same order. Those in a row that fit in one batch together gain a `share`."""

    def __init__(self, samples: ReadAhead, batch_size: int) -> None:
        self.samples = samples
        self.batch_size = batch_size

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[Sample]:
        waiting: list[Sample] = []
        for sample in self.samples:
            if _count([*waiting, sample]) > self.batch_size:
                yield from _together(waiting)
                waiting.clear()
            waiting.append(sample)
            # A sweep's labels can be large, and must be gone before the next sweep is decoded.
            del sample
            if _count(waiting) >= self.batch_size:
                yield from _together(waiting)
                waiting.clear()
        yield from _together(waiting)


def _count(samples: Sequence[Sample]) -> int:
    """One with no images counts too, so that a run of them is not held back."""
    return sum(max(1, len(sample["image"])) for sample in samples)


def _together(samples: Sequence[Sample]) -> Sequence[Sample]:
    sharing = [sample for sample in samples if len(sample["image"])]
    if len(sharing) > 1:
        images, logits = [sample["image"] for sample in sharing], list[torch.Tensor]()
        for index, sample in enumerate(sharing):
            sample["share"] = Share(images, index, logits)
    return samples
