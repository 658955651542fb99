"""The network that is trained on labels (section 3.3.3)."""

import copy
import warnings
from typing import Self

import torch
from torch import nn

from ussl_monai.io import InputError
from ussl_monai.networks.efficientnet import EfficientNetEncoder


class MModeClassifier(nn.Module):
    """M-modes (B, 1, H, W) to the positive class's logit (B, 1).

    `threshold`, a probability, is a buffer so that it travels with the weights.
    """

    threshold: torch.Tensor

    def __init__(self, encoder: EfficientNetEncoder) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = nn.Linear(encoder.features, 1)
        # Starting from no opinion keeps the first gradients from undoing pretrained features.
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        self.register_buffer("threshold", torch.tensor(0.5))
        self._mode: str | None = None

    def freeze(self, mode: str) -> Self:
        """Fix the weights and statistics of the first block (`finetune`) or the encoder (`linear`)."""
        if mode not in ("finetune", "linear"):
            raise InputError(f"--mode is {mode!r}. Choose finetune or linear.")
        self._mode = mode
        self.requires_grad_(True)
        for module in self._frozen():
            module.requires_grad_(False)
        return self.train(self.training)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self._frozen():
            module.eval()
        return self

    def _frozen(self) -> list[nn.Module]:
        """Looked up each time, since synchronising batch norm replaces modules."""
        if self._mode is None:
            return []
        return [self.encoder] if self._mode == "linear" else self.encoder.first_block()

    def __prepare_scriptable__(self) -> Self:
        """For `ckpt_export`. Tracing takes encoders that TorchScript cannot compile."""
        twin = copy.deepcopy(self).eval()
        with warnings.catch_warnings(action="ignore", category=torch.jit.TracerWarning):
            twin.encoder = torch.jit.trace(twin.encoder, self.threshold.new_zeros(2, 1, 64, 64))
        return twin

    def forward(self, mmodes: torch.Tensor) -> torch.Tensor:
        return self.head(self.encoder(mmodes)).float()
