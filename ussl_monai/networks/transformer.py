"""A stack of ViT blocks."""

import torch
from timm.models.vision_transformer import Block
from torch import nn

from ussl_monai.io import InputError
from ussl_monai.networks.linear import widen_linears

DEVIATION = 0.02


class Transformer(nn.Module):
    """Tokens (B, N, width) to the same, after a last layer norm. Its weights have timm's names.

    Each residual branch ends in small weights. New blocks so start near the identity, and pass on what a
    pretrained CNN gives them.
    """

    def __init__(self, width: int, layers: int, heads: int) -> None:
        super().__init__()
        if heads < 1 or width % heads:
            raise InputError(f"A width of {width} does not divide among {heads} heads. Change either.")
        self.blocks = nn.Sequential(*(Block(width, heads, qkv_bias=True) for _ in range(layers)))
        self.norm = nn.LayerNorm(width, eps=1e-6)
        for name, module in self.blocks.named_modules():
            if isinstance(module, nn.Linear):
                ends_branch = name.endswith(("attn.proj", "mlp.fc2"))
                nn.init.normal_(module.weight, std=DEVIATION / 10 if ends_branch else DEVIATION)
                nn.init.zeros_(module.bias)
        widen_linears(self)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.norm(self.blocks(tokens))
