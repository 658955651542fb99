"""Masked autoencoding (He et al., 2022) of TransUNet's encoder (section II-B)."""

import torch
from timm.layers import build_sincos2d_pos_embed
from torch import nn
from torch.nn import functional

from ussl_monai.io import InputError
from ussl_monai.networks.hybrid_encoder import PATCH, token_grid
from ussl_monai.networks.masking import checked_mask, checked_ratio, count_hidden, draw_mask, enlarge
from ussl_monai.networks.transformer import DEVIATION, Transformer
from ussl_monai.networks.transunet import TransUNet


class PatchReconstructor(nn.Module):
    """MAE's decoder: a transformer over the encoded tokens and, in each gap, one learnt token."""

    def __init__(self, features: int, *, width: int, layers: int, heads: int) -> None:
        super().__init__()
        if width % 4:
            raise InputError(f"The decoder's width is {width}. Sine-cosine positions need a multiple of 4.")
        self.projection = nn.Linear(features, width)
        self.mask_token = nn.Parameter(torch.empty(width).normal_(std=DEVIATION))
        self.transformer = Transformer(width, layers, heads)
        self.pixels = nn.Linear(width, PATCH * PATCH)
        # A flat first picture keeps the first gradients from undoing pretrained features.
        nn.init.normal_(self.pixels.weight, std=DEVIATION / 10)
        nn.init.zeros_(self.pixels.bias)

    def forward(self, encoded: torch.Tensor, kept: torch.Tensor, rows: int, columns: int) -> torch.Tensor:
        """Tokens (B, K, features) from the places `kept` (B, K) of a grid to pictures (B, 1, H, W)."""
        batch, width = len(encoded), len(self.mask_token)
        shown = self.projection(encoded)
        gaps = self.mask_token.to(shown.dtype).expand(batch, rows * columns, width)
        tokens = gaps.scatter(1, kept[:, :, None].expand_as(shown), shown)  # (B, N, width)
        tokens = tokens + build_sincos2d_pos_embed([rows, columns], width, device=tokens.device)
        patches = self.pixels(self.transformer(tokens))  # (B, N, 256)
        return functional.pixel_shuffle(patches.transpose(1, 2).unflatten(2, (rows, columns)), PATCH)


class MaskedAutoencoder(nn.Module):
    """Grey levels (B, 1, H, W) to (B, 2, H, W): a reconstruction of 0 to 1, then the mask (1 is hidden).

    It trains `network.encoder` in place. The reconstruction means something at hidden pixels only.

    Args:
        embedding: `resnet` is TransUNet's own (models C and E). Its tokens are masked after the CNN has
            seen the whole image. `vit` is a linear map of each patch (models B and D); it freezes the
            encoder's backbone, projection and positions, so that only the transformer learns.
        width: That of the decoder, as are `layers` and `heads`.

    Attributes:
        transferred: The submodules that fine-tuning takes over, named as in TransUNet.
    """

    transferred: tuple[str, ...] = ("encoder",)

    def __init__(
        self,
        network: TransUNet,
        *,
        embedding: str = "resnet",
        mask_ratio: float = 0.75,
        width: int = 512,
        layers: int = 8,
        heads: int = 16,
    ) -> None:
        super().__init__()
        if embedding not in ("resnet", "vit"):
            raise InputError(f"embedding is {embedding!r}. Choose resnet or vit.")
        self.mask_ratio = checked_ratio(mask_ratio)
        self.encoder = network.encoder
        self.patch_embedding = nn.Conv2d(1, self.encoder.width, PATCH, PATCH) if embedding == "vit" else None
        self.reconstructor = PatchReconstructor(self.encoder.width, width=width, layers=layers, heads=heads)
        if embedding == "vit":
            for unused in (self.encoder.backbone, self.encoder.projection, self.encoder.positions):
                unused.requires_grad_(False)

    def forward(self, images: torch.Tensor, hidden: torch.Tensor | None = None) -> torch.Tensor:
        """A given `hidden` (B, 1, H, W) must cover whole 16 px patches, equally many in each image."""
        rows, columns = token_grid(images)
        if hidden is None:
            hidden = draw_mask(images, cell=PATCH, ratio=self.mask_ratio)
            shown = rows * columns - count_hidden(rows * columns, self.mask_ratio)
        else:
            hidden = _checked_patches(checked_mask(hidden, images))
            shown = int(_shown_patches(hidden)[0].sum())
        tokens = self.encoder.place(self._embed(images))  # (B, N, features)
        # `nonzero` would have the host wait for a GPU, which no CUDA graph can hold.
        kept = _shown_patches(hidden).byte().argsort(dim=1, descending=True, stable=True)[:, :shown]
        encoded = self.encoder.transformer(tokens.take_along_dim(kept[:, :, None], dim=1))
        pictures = self.reconstructor(encoded, kept, rows, columns)
        return torch.cat([pictures.float(), hidden.float()], dim=1)

    def _embed(self, images: torch.Tensor) -> torch.Tensor:
        if self.patch_embedding is None:
            return self.encoder.embed(images)[0]
        return self.patch_embedding(self.encoder.normalise(images)).permute(0, 2, 3, 1)


def _shown_patches(hidden: torch.Tensor) -> torch.Tensor:
    """(B, 1, H, W) to booleans (B, N)."""
    return ~hidden[:, 0, ::PATCH, ::PATCH].flatten(1)


def _checked_patches(hidden: torch.Tensor) -> torch.Tensor:
    whole = torch.equal(hidden, enlarge(hidden[:, :, ::PATCH, ::PATCH], PATCH))
    if not whole or len(_shown_patches(hidden).sum(dim=1).unique()) > 1:
        raise ValueError(f"The mask must cover whole {PATCH} px patches, and equally many in each image.")
    return hidden
