"""Grad-CAM maps (section 3.3.5)."""

import copy

import numpy as np
import torch
from monai.visualize import GradCAM
from numpy.typing import NDArray
from torch import nn


class _BothClasses(nn.Module):
    """One logit as two, so that a negative result has evidence of its own."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        logit = self.network(images)
        return torch.cat([-logit, logit], dim=1)


class Saliency:
    """Grad-CAM at `layer`, on a copy of the network, since MONAI's hooks cannot be removed."""

    def __init__(self, network: nn.Module, layer: str) -> None:
        self.device = next(network.parameters()).device
        wrapped = _BothClasses(copy.deepcopy(network).requires_grad_(False))
        # Gradients are needed from the layer onward only.
        wrapped.network.get_submodule(layer).register_forward_pre_hook(
            lambda _, inputs: inputs[0].detach().requires_grad_()
        )
        # MONAI's default scaling turns the map upside down: its hottest point becomes 0.
        self.cam = GradCAM(
            wrapped, f"network.{layer}", postprocessing=lambda heat: heat / heat.max().clamp(1e-12)
        )

    def __call__(self, mmode: torch.Tensor, *, positive: bool) -> NDArray[np.float32]:
        """Evidence for the given class in an M-mode (1, H, W), as (H, W) from 0 to 1."""
        with torch.enable_grad():
            return self.cam(mmode[None].to(self.device), class_idx=int(positive))[0, 0].detach().cpu().numpy()
