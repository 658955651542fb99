"""What the training peers share: their arguments, and M-modes that were extracted beforehand."""

import argparse
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import torch


def parse_arguments(description: str | None) -> argparse.Namespace:
    """`train` and `val` become lists of files, one for each sample."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("mode", choices=["pretrain", "finetune", "linear"])
    parser.add_argument("cache", type=Path, help="the lung bundle's")
    for name in ("train", "val", "samples", "workers", "batch_size"):
        parser.add_argument(f"--{name}", type=int, required=True)
    parser.add_argument("--device", type=torch.device, required=True)
    args = parser.parse_args()
    files = sorted(args.cache.glob("segments/*/*.npy"))
    args.val = files[args.train :][: args.val]
    args.train = list(islice(cycle(files[: args.train]), args.samples))
    return args


def read_brightest(file: Path) -> torch.Tensor:
    """uint8 (1, H, W)."""
    return torch.from_numpy(np.load(file, mmap_mode="r")["image"][[0]])


def read_pair(file: Path) -> torch.Tensor:
    """Two at random, uint8 (2, 1, H, W)."""
    mmodes = np.load(file, mmap_mode="r")["image"]
    return torch.from_numpy(mmodes[torch.randperm(len(mmodes))[:2].tolist()][:, None])
