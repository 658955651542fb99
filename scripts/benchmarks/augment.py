"""The paper's pretraining augmentation of M-modes in memory, in batches that end on the device."""

import argparse

import torch
from monai.data import Dataset, set_track_meta
from torch.utils.data import DataLoader

from benchmarks import stock_lung, torchvision_augmentation
from benchmarks.stopwatch import report, seconds_for
from ussl_monai.engines import keep_freed_memory
from ussl_monai.transforms import MModeAugmentation

PEERS = {"monai": stock_lung, "torchvision": torchvision_augmentation}
REPEATS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contender", choices=["ours", *PEERS])
    parser.add_argument("--workers", type=int)
    for name in ("images", "batch_size"):
        parser.add_argument(f"--{name}", type=int, required=True)
    parser.add_argument("--device", required=True)
    args = parser.parse_args()
    images = torch.randint(256, (args.images, 1, 128, 128), dtype=torch.uint8)

    def ours() -> None:
        for batch in images.split(args.batch_size):
            augment(batch.to(args.device))

    def peer(workers: int) -> float:
        samples = Dataset(list(images), augment)
        loader = DataLoader(samples, args.batch_size, num_workers=workers, persistent_workers=workers > 0)
        return seconds_for(lambda: [len(batch.to(args.device)) for batch in loader], REPEATS)

    if args.contender == "ours":
        keep_freed_memory()
        augment = MModeAugmentation()
        report(seconds=seconds_for(ours, REPEATS))
    else:
        set_track_meta(False)
        augment = PEERS[args.contender].pretraining_augmentation()
        report(seconds=peer(args.workers))


if __name__ == "__main__":
    main()
