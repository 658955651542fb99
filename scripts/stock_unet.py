"""A stock MONAI UNet trained for a given time, as the yardstick for the bone bundle's fast recipe.

It takes a manifest of stills with a split column, and gets the recipe's input size, kinds of
augmentation, cosine schedule, mirroring and selection by validation loss. It prints the mean Dice
at the masks' own size.
"""

import argparse
import copy
import math
import time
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

from ussl_monai.data import read_manifest
from ussl_monai.io import read_clip, read_mask
from ussl_monai.metrics.overlap import measure_overlap

KEYS = ("image", "label")
VALIDATIONS = 20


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
    with torch.no_grad():
        return torch.cat([(network.eval()(x) + network(x.flip(-1)).flip(-1)) / 2 for x in images.split(16)])


def dice(network: UNet, samples: list[dict]) -> float:
    scores = []
    for logits, sample in zip(predict(network, samples), samples, strict=True):
        mask = functional.interpolate(logits[None], sample["truth"].shape, mode="bilinear")[0, 0] > 0
        scores.append(measure_overlap(mask.numpy(), sample["truth"], None).dice)
    return fmean(score for score in scores if score is not None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset_dir", type=Path)
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--size", type=int, default=160)
    args = parser.parse_args()

    set_determinism(0)
    train, val, test = (load(args.dataset_dir, split, args.size) for split in ("train", "val", "test"))
    shift = args.size / 10
    augment = mt.Compose(
        [
            mt.SelectItemsd(KEYS),
            mt.RandFlipd(KEYS, prob=0.5, spatial_axis=1),
            mt.RandAffined(
                KEYS,
                prob=0.9,
                rotate_range=0.35,
                scale_range=(0.3, 0.3),
                translate_range=(shift, shift),
                padding_mode="zeros",
            ),
            mt.RandAdjustContrastd("image", prob=0.8, gamma=(0.7, 1.4)),
            mt.RandScaleIntensityd("image", 0.3, prob=0.8),
        ]
    )
    loader = DataLoader(Dataset(train, augment), batch_size=8, shuffle=True, drop_last=True)
    network = UNet(
        2, 1, 1, channels=(16, 32, 64, 128, 256), strides=(2, 2, 2, 2), num_res_units=2, norm="batch"
    )
    loss, optimizer = DiceCELoss(sigmoid=True), torch.optim.AdamW(network.parameters())
    val_labels = torch.stack([sample["label"].as_tensor() for sample in val])

    best, validations, started = (math.inf, network), 0, time.monotonic()
    while validations < VALIDATIONS:
        for batch in loader:
            done = (time.monotonic() - started) / args.seconds
            if done * VALIDATIONS >= validations + 1:
                validations += 1
                if (value := loss(predict(network, val), val_labels).item()) < best[0]:
                    best = value, copy.deepcopy(network)
            if done >= 1:
                break
            optimizer.param_groups[0]["lr"] = 2e-3 * min(0.1 + 20 * done, (1 + math.cos(math.pi * done)) / 2)
            optimizer.zero_grad()
            loss(network.train()(batch["image"].as_tensor()), batch["label"].as_tensor()).backward()
            optimizer.step()
    print(f"Dice: validation {dice(best[1], val):.4f}, test {dice(best[1], test):.4f}")


if __name__ == "__main__":
    main()
