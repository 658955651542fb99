"""A loss on the batch that several processes share."""

from collections.abc import Callable

import torch
from torch import nn

from ussl_monai.data.processes import gather, process_count


class WholeBatchLoss(nn.Module):
    """`loss` on all processes' predictions and targets, with the gradients that one process would get.

    The pair losses and RMSE are no mean over samples, so averaging each process's own would not do.
    """

    def __init__(self, loss: Callable[..., torch.Tensor]) -> None:
        super().__init__()
        self.loss = loss

    def forward(self, predictions: torch.Tensor, target: torch.Tensor | None = None) -> torch.Tensor:
        # The processes' gradients get averaged, and should add up. This scales them and keeps the values.
        values = predictions.detach()
        scaled = values + process_count() * (predictions - values)
        return self.loss(gather(scaled), None if target is None else gather(target))
