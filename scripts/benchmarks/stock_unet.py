"""A stock MONAI UNet trained for a given time, as the yardstick for the bone bundle's fast recipe.

It takes a manifest of stills with a split column, and gets the recipe's input size, kinds of
augmentation, cosine schedule, mirroring and selection by validation loss. It prints the mean Dice
at the masks' own size. From scripts/: `python -m benchmarks.stock_unet DATA --seconds 600`.
"""

import argparse
import copy
import math
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from monai import transforms as mt
from monai.data import DataLoader, Dataset
from monai.losses import DiceCELoss
from monai.networks.nets import UNet
from monai.utils import set_determinism
from torch.nn import functional

from benchmarks.stopwatch import report, seconds_for
from ussl_monai.data import read_manifest
from ussl_monai.io import read_clip, read_mask
from ussl_monai.metrics.overlap import measure_overlap

KEYS = ("image", "label")
VALIDATIONS = 20
TRIAL_STEPS = 20


def load(folder: Path, split: str, size: int) -> list[dict]:
    resize = mt.Resized(KEYS, (size, size), mode="bilinear", anti_aliasing=True)
    samples = []
    for record in read_manifest(folder / "manifest.csv", folder, masks=True):
        if record.split == split and record.mask:
            clip = read_clip(record.path)
            truth = read_mask(record.mask, clip) != 0
            samples.append(
                resize({"image": clip.frames / np.float32(255), "label": truth.astype(np.float32)})
            )
            samples[-1]["truth"] = truth[0]
    return samples


def predict(network: UNet, samples: list[dict]) -> torch.Tensor:
    images = torch.stack([sample["image"].as_tensor() for sample in samples])
    images = images.to(next(network.parameters()).device)
    with torch.no_grad():
        logits = [(network.eval()(x) + network(x.flip(-1)).flip(-1)) / 2 for x in images.split(16)]
    return torch.cat(logits).cpu()


def dice(network: UNet, samples: list[dict]) -> float:
    scores = []
    for logits, sample in zip(predict(network, samples), samples, strict=True):
        mask = functional.interpolate(logits[None], sample["truth"].shape, mode="bilinear")[0, 0] > 0
        scores.append(measure_overlap(mask.numpy(), sample["truth"], None).dice)
    return fmean(score for score in scores if score is not None)


def augmentation(size: int) -> mt.Compose:
    return mt.Compose(
        [
            mt.SelectItemsd(KEYS),
            mt.RandFlipd(KEYS, prob=0.5, spatial_axis=1),
            mt.RandAffined(
                KEYS,
                prob=0.9,
                rotate_range=0.35,
                scale_range=(0.3, 0.3),
                translate_range=(size / 10, size / 10),
                padding_mode="zeros",
            ),
            mt.RandAdjustContrastd("image", prob=0.8, gamma=(0.7, 1.4)),
            mt.RandScaleIntensityd("image", 0.3, prob=0.8),
        ]
    )


class Training:
    def __init__(self, samples: list[dict], size: int, workers: int, device: str) -> None:
        set_determinism(0)
        self.loader = DataLoader(
            Dataset(samples, augmentation(size)),
            batch_size=min(8, len(samples)),
            shuffle=True,
            drop_last=True,
            num_workers=workers,
            persistent_workers=workers > 0,
        )
        self.network = UNet(
            2, 1, 1, channels=(16, 32, 64, 128, 256), strides=(2, 2, 2, 2), num_res_units=2, norm="batch"
        ).to(device)
        self.loss, self.optimizer = DiceCELoss(sigmoid=True), torch.optim.AdamW(self.network.parameters())
        self.device, self.steps = device, 0

    def batches(self) -> Iterator[dict]:
        while True:
            yield from self.loader

    def step(self, batch: dict) -> None:
        images, labels = (batch[key].as_tensor().to(self.device) for key in KEYS)
        self.optimizer.zero_grad()
        self.loss(self.network.train()(images), labels).backward()
        self.optimizer.step()
        self.steps += 1

    def seconds_a_step(self) -> float:
        batches = self.batches()
        self.step(next(batches))
        return seconds_for(lambda: [self.step(next(batches)) for _ in range(TRIAL_STEPS)]) / TRIAL_STEPS

    def fit(self, val: list[dict], seconds: float) -> UNet:
        """The network with the lowest validation loss."""
        labels = torch.stack([sample["label"].as_tensor() for sample in val])
        best, validations, started = (math.inf, self.network), 0, time.monotonic()
        for batch in self.batches():
            done = (time.monotonic() - started) / seconds
            if done * VALIDATIONS >= validations + 1:
                validations += 1
                if (value := self.loss(predict(self.network, val), labels).item()) < best[0]:
                    best = value, copy.deepcopy(self.network)
            if done >= 1:
                break
            rate = 2e-3 * min(0.1 + 20 * done, (1 + math.cos(math.pi * done)) / 2)
            self.optimizer.param_groups[0]["lr"] = rate
            self.step(batch)
        return best[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset_dir", type=Path)
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--size", type=int, default=160)
    parser.add_argument("--workers", type=int, nargs="+", default=[0], help="a short trial picks the fastest")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--test", action="store_true", help="score the test split too")
    args = parser.parse_args()

    scored = ("val", "test") if args.test else ("val",)
    samples = {split: load(args.dataset_dir, split, args.size) for split in ("train", *scored)}
    if empty := [split for split in samples if not samples[split]]:
        parser.error(f"{args.dataset_dir / 'manifest.csv'} has no labelled image whose split is {empty[0]}")
    new = partial(Training, samples["train"], args.size, device=args.device)
    workers = min(args.workers, key=lambda count: new(count).seconds_a_step())
    training = new(workers)
    network = training.fit(samples["val"], args.seconds)
    report(
        dice={split: dice(network, samples[split]) for split in scored}, workers=workers, steps=training.steps
    )


if __name__ == "__main__":
    main()
