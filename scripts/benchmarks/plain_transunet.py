"""The bone paper's TransUNet and its MAE, as one would write them with timm and PyTorch's defaults.

Its input is random and already on the device, so it pays for no reading, restoring or writing.
"""

import argparse
from collections.abc import Callable
from itertools import pairwise

import timm
import torch
from monai.losses import DiceCELoss
from timm.layers import build_sincos2d_pos_embed
from timm.models.vision_transformer import Block
from torch import nn
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.stopwatch import report, seconds_for

SIZE, GRID, PATCH = 224, 14, 16
WORKS = ("pretrain", "train", "inference")


def hybrid() -> nn.Module:
    return timm.create_model("vit_base_r50_s16_224", num_classes=0, class_token=False, global_pool="")


def convolutions(*channels: int) -> nn.Sequential:
    return nn.Sequential(
        *(
            layer
            for before, after in pairwise(channels)
            for layer in (
                nn.Conv2d(before, after, 3, padding=1, bias=False),
                nn.BatchNorm2d(after),
                nn.ReLU(inplace=True),
            )
        )
    )


class TransUNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.vit = hybrid()
        self.bridge = convolutions(768, 512)
        widths = ((512 + 512, 256), (256 + 256, 128), (128 + 64, 64), (64, 16))
        self.blocks = nn.ModuleList(convolutions(before, after, after) for before, after in widths)
        self.head = nn.Conv2d(16, 1, 3, padding=1)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        vit, embedding = self.vit, self.vit.patch_embed
        *skips, last = embedding.backbone.forward_intermediates(images, intermediates_only=True)
        tokens = vit.norm(vit.blocks(embedding.proj(last).flatten(2).mT + vit.pos_embed))
        maps = self.bridge(tokens.mT.unflatten(2, (GRID, GRID)).contiguous())
        for block in self.blocks:
            maps = functional.interpolate(maps, scale_factor=2, mode="bilinear")
            maps = block(torch.cat([maps, skips.pop()], dim=1) if skips else maps)
        return self.head(maps)


class MaskedAutoencoder(nn.Module):
    """Gives its loss: RMSE plus MAE over the three quarters of patches that are hidden."""

    def __init__(self) -> None:
        super().__init__()
        self.vit = hybrid()
        self.projection = nn.Linear(768, 512)
        self.mask_token = nn.Parameter(torch.zeros(512))
        self.register_buffer("positions", build_sincos2d_pos_embed([GRID, GRID], 512))
        blocks = (Block(512, 16, qkv_bias=True) for _ in range(8))
        self.decoder = nn.Sequential(*blocks, nn.LayerNorm(512), nn.Linear(512, PATCH**2))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        tokens = self.vit.patch_embed(images) + self.vit.pos_embed
        order = torch.rand(len(images), GRID**2, 1, device=images.device).argsort(dim=1)
        kept, hidden = order.tensor_split([GRID**2 // 4], dim=1)
        shown = self.projection(self.vit.norm(self.vit.blocks(tokens.take_along_dim(kept, dim=1))))
        gaps = self.mask_token.to(shown.dtype).expand(len(images), GRID**2, -1)
        patches = self.decoder(gaps.scatter(1, kept.expand_as(shown), shown) + self.positions)
        truth = functional.pixel_unshuffle(images[:, :1], PATCH).flatten(2).mT
        errors = (patches - truth).take_along_dim(hidden, dim=1)
        return errors.square().mean().sqrt() + errors.abs().mean()


def make_step(work: str, batch: int, device: str, *, amp: bool = False) -> Callable[[], None]:
    with torch.device(device):
        network = MaskedAutoencoder() if work == "pretrain" else TransUNet()
        images = torch.rand(batch, 3, SIZE, SIZE)
    labels, loss = (images[:, :1] > 0.5).float(), DiceCELoss(sigmoid=True)
    optimizer, scaler = torch.optim.AdamW(network.parameters(), 1e-4), torch.GradScaler(enabled=amp)
    network.train(work != "inference")

    def step() -> None:
        with torch.inference_mode(work == "inference"), torch.autocast("cuda", enabled=amp):
            output = network(images)
            output = loss(output, labels) if work == "train" else output
        if network.training:
            optimizer.zero_grad()
            scaler.scale(output).backward()
            scaler.step(optimizer)
            scaler.update()

    return step


def count_flops(work: str) -> int:
    """For one image: the multiplications and additions of the convolutions and matrix products."""
    step = make_step(work, 1, "meta")
    with FlopCounterMode(display=False) as counter:
        step()
    return counter.get_total_flops()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=WORKS)
    for name in ("batch_size", "warm_up", "steps"):
        parser.add_argument(f"--{name}", type=int, required=True)
    parser.add_argument("--device", required=True)
    parser.add_argument("--amp", action="store_true", help="CUDA's mixed precision")
    args = parser.parse_args()

    step = make_step(args.work, args.batch_size, args.device, amp=args.amp)
    seconds_for(step, args.warm_up)
    report(seconds=seconds_for(lambda: [step() for _ in range(args.steps)]))


if __name__ == "__main__":
    main()
