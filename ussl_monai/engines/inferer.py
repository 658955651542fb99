"""Running a network on any number of images."""

import torch
from monai.inferers import Inferer
from torch import nn


class ChunkedInferer(Inferer):
    """Logits (N, 1) for N images, `batch_size` at a time. N may be 0."""

    def __init__(self, batch_size: int = 64) -> None:
        self.batch_size = batch_size

    def __call__(self, inputs: torch.Tensor, network: nn.Module) -> torch.Tensor:  # type: ignore[override]
        if not len(inputs):
            return inputs.new_empty(0, 1)
        return torch.cat([network(chunk) for chunk in inputs.split(self.batch_size)])
