"""Running a network on any number of images."""

from collections.abc import Callable
from functools import partial

import torch
from monai.inferers import Inferer
from torch import nn

from ussl_monai.data.shared import Share
from ussl_monai.transforms import Original


class ChunkedInferer(Inferer):
    """Logits (N, 1) for N images, `batch_size` at a time. N may be 0."""

    def __init__(self, batch_size: int = 64) -> None:
        self.batch_size = batch_size

    def __call__(self, inputs: torch.Tensor, network: nn.Module) -> torch.Tensor:  # type: ignore[override]
        if not len(inputs):
            return inputs.new_empty(0, 1)
        return torch.cat([network(chunk) for chunk in inputs.split(self.batch_size)])


class SharingInferer(Inferer):
    """Any `inferer`, run once for all the inputs that share a pass."""

    def __init__(self, inferer: Inferer) -> None:
        self.inferer = inferer

    def __call__(  # type: ignore[override]
        self, inputs: torch.Tensor, network: nn.Module, share: Share | None = None
    ) -> torch.Tensor:
        if share is None:
            return self.inferer(inputs, network)
        return share.predict(lambda images: self.inferer(images.to(inputs), network))


class SweepInferer(Inferer):
    """Segments frames (N, 1, H, W) a batch at a time, so that a long sweep needs memory for its mask only.

    Gives logits or, told the frames' `original`, classes (N, rows, columns) at its size. A sweep
    as one sample, (1, N, H, W), gives logits (1, N, C, H, W). A `share` runs with the rest of its batch.

    Args:
        mirror: Average with the logits of the mirrored frames.
    """

    def __init__(self, batch_size: int = 16, *, mirror: bool = False) -> None:
        self.batch_size = batch_size
        self.mirror = mirror

    def __call__(  # type: ignore[override]
        self,
        inputs: torch.Tensor,
        network: nn.Module,
        original: Original | None = None,
        share: Share | None = None,
    ) -> torch.Tensor:
        if not len(inputs):
            return inputs
        if inputs.shape[1] > 1:
            return self(inputs.transpose(0, 1), network)[None]
        predict = partial(self._logits, network=network)
        size = self.batch_size
        batches = share.predict(predict).split(size) if share else map(predict, inputs.split(size))
        if original is None:
            return torch.cat(list(batches))
        classes = torch.empty(original.clip.frames.shape, dtype=torch.uint8)
        threshold = network.get_buffer("threshold")
        for logits, outputs in zip(batches, classes.split(size), strict=True):
            restore_classes(logits, original, threshold, outputs)
        return classes

    def _logits(self, frames: torch.Tensor, network: nn.Module) -> torch.Tensor:
        frames = frames.to(next(network.parameters()).device).float()
        return average_mirrored(network, frames) if self.mirror else network(frames)


def average_mirrored(network: Callable[[torch.Tensor], torch.Tensor], frames: torch.Tensor) -> torch.Tensor:
    both, count = network(torch.cat([frames, frames.flip(-1)])), frames.shape[0]
    return (both[:count] + both[count:].flip(-1)) / 2


def restore_classes(
    logits: torch.Tensor, original: Original, threshold: torch.Tensor, out: torch.Tensor
) -> None:
    """Fill `out` (N, rows, columns) a frame at a time, since logits at full size are large."""
    for frame, output in zip(logits, out, strict=True):
        output.copy_(to_classes(original.restore(frame[None]), threshold)[0])


def to_classes(logits: torch.Tensor, threshold: torch.Tensor) -> torch.Tensor:
    """(N, C, H, W) to (N, H, W): one channel is cut at the probability `threshold`, several compete."""
    # On a CPU, `argmax` across channels takes over ten times as long as `max`.
    return logits[:, 0] > threshold.logit() if logits.shape[1] == 1 else logits.max(dim=1).indices
