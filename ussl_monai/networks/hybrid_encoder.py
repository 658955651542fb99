"""TransUNet's encoder: a CNN embeds the patches, and a transformer relates them."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import timm
import torch
from torch import nn
from torch.nn import functional

from ussl_monai.io import InputError
from ussl_monai.networks.backbone import build_backbone, is_hybrid
from ussl_monai.networks.transformer import DEVIATION, Transformer

PATCH = 16
VIT_BASE = (768, 12, 12)


def token_grid(images: torch.Tensor, patch: int = PATCH) -> tuple[int, int]:
    """The rows and columns of patches in `images`, which must be (B, 1, H, W) in whole patches."""
    if not torch.jit.is_tracing() and (
        images.dim() != 4
        or images.shape[1] != 1
        or images.shape[2] % patch != 0
        or images.shape[3] % patch != 0
    ):
        raise ValueError(
            f"TransUNet takes grey images (B, 1, H, W) whose height and width are multiples of {patch}, "
            f"not {list(images.shape)}. Resize or pad them."
        )
    return images.shape[2] // patch, images.shape[3] // patch


def resize_positions(positions: torch.Tensor, rows: int, columns: int) -> torch.Tensor:
    """(any, any, width) to (rows, columns, width)."""
    # A trace keeps one branch only, and this is the one that serves every size.
    if torch.jit.is_tracing() or positions.shape[0] != rows or positions.shape[1] != columns:
        maps = functional.interpolate(positions[None].permute(0, 3, 1, 2), [rows, columns], mode="bicubic")
        return maps[0].permute(1, 2, 0)
    return positions


class HybridEncoder(nn.Module):
    """Grey levels (B, 1, H, W) of 0 to 255 to maps at strides 2, 4, 8 and 16, the last the transformer's.

    Attributes:
        imagenet_weights: The timm name of the weights that `load_imagenet` loads.
        channels: Those of the four maps.
    """

    def __init__(self, *, backbone: str, width: int, layers: int, heads: int, grid: Sequence[int]) -> None:
        super().__init__()
        if len(grid) != 2 or min(grid) < 1:
            raise InputError(f"grid is {list(grid)}. Give the input's height and width, divided by {PATCH}.")
        self.imagenet_weights = backbone
        self.backbone, self.colours, channels = build_backbone(backbone)
        self.projection = nn.Linear(channels[-1], width)
        self.positions = nn.Parameter(torch.empty(*grid, width).normal_(std=DEVIATION))
        self.transformer = Transformer(width, layers, heads)
        self.width = width
        self.channels = [*channels[:-1], width]
        self._is_vit_base = is_hybrid(backbone) and (width, layers, heads) == VIT_BASE
        expected = vars(timm.get_pretrained_cfg(backbone))
        self.mean, self.deviation = 255 * fmean(expected["mean"]), 255 * fmean(expected["std"])

    def load_imagenet(self, file: Path | None = None) -> None:
        """Load timm's checkpoint, strictly, from its hub or from `file`.

        It fills the whole encoder for the hybrid at ViT-B's size, and otherwise the backbone alone.
        """
        whole = timm.create_model(
            self.imagenet_weights,
            pretrained=True,
            in_chans=self.colours,
            pretrained_cfg_overlay={"file": str(file)} if file else None,
        )
        cnn = whole.get_submodule("patch_embed.backbone") if is_hybrid(self.imagenet_weights) else whole
        # Cutting a model flattens some of its names: stem.conv becomes stem_conv.
        flat = {name.replace(".", "_"): value for name, value in cnn.state_dict().items()}
        self.backbone.load_state_dict(
            {name: flat[name.replace(".", "_")] for name in self.backbone.state_dict()}
        )
        if self._is_vit_base:
            self._load_vit(whole.state_dict())

    def _load_vit(self, weights: dict[str, torch.Tensor]) -> None:
        self.transformer.load_state_dict({name: weights[name] for name in self.transformer.state_dict()})
        self.projection.load_state_dict(
            {
                "weight": weights["patch_embed.proj.weight"].flatten(1),
                "bias": weights["patch_embed.proj.bias"],
            }
        )
        positions = weights["pos_embed"][0, 1:]  # The first is the class token's.
        square = positions.unflatten(0, (round(len(positions) ** 0.5), -1))
        with torch.no_grad():
            self.positions.copy_(resize_positions(square, *self.positions.shape[:2]))

    def normalise(self, images: torch.Tensor) -> torch.Tensor:
        return (images - self.mean) / self.deviation

    def embed(self, images: torch.Tensor) -> tuple[torch.Tensor, list[torch.Tensor]]:
        """Tokens (B, H/16, W/16, width) without their positions, and the maps at strides 2, 4 and 8."""
        # Only its strides say that one channel is laid out last, and the CNN follows its input's layout.
        grey = self.normalise(images).squeeze(1).unsqueeze(3)
        maps = self.backbone(grey.expand(-1, -1, -1, self.colours).contiguous().permute(0, 3, 1, 2))
        return self.projection(maps[3].permute(0, 2, 3, 1)), maps[:3]

    def place(self, tokens: torch.Tensor) -> torch.Tensor:
        """A grid of tokens (B, rows, columns, width) to a sequence (B, N, width) that knows its positions."""
        return (tokens + resize_positions(self.positions, tokens.shape[1], tokens.shape[2])).flatten(1, 2)

    def forward(self, images: torch.Tensor) -> list[torch.Tensor]:
        rows, columns = token_grid(images)
        tokens, maps = self.embed(images)
        tokens = self.transformer(self.place(tokens))  # (B, rows * columns, width)
        maps.append(tokens.reshape(tokens.shape[0], rows, columns, self.width).permute(0, 3, 1, 2))
        return maps
