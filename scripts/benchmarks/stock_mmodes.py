"""From a folder of one-segment clips to cached M-modes, or to probabilities, with `LoadImage` and numpy.

It needs no locator, since its manifest has the bounds that ours found.
"""

import argparse
import csv
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from monai.data import DataLoader, Dataset, set_track_meta
from monai.transforms import Resize

from benchmarks.read_cine import stock_reader
from benchmarks.stock_lung import SCALE, SIZE, Classifier
from benchmarks.stopwatch import report, seconds_for

read = stock_reader("PydicomReader")
Row = dict[str, str]


def extract(row: Row, keep: float) -> torch.Tensor:
    """The brightest share `keep` of the line's M-modes, and at least one: uint8 (N, H, W)."""
    line = read(Path(row["image"]))[:, :, int(row["pleura_x0"]) : int(row["pleura_x1"])]
    ranked = np.argsort(line.sum(axis=(0, 1)))[::-1][: max(1, int(keep * line.shape[2]))]
    return Resize(SIZE, mode="bilinear")(line[:, :, ranked].T).byte()


def cache(files: list[Row], workers: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        samples = Dataset(files, partial(extract, keep=0.5))
        for number, mmodes in enumerate(DataLoader(samples, workers)):
            np.save(f"{folder}/{number}.npy", mmodes.numpy())


@torch.no_grad()
def predict(files: list[Row], workers: int, network: Classifier, device: str) -> list[float]:
    loader = DataLoader(Dataset(files, partial(extract, keep=0)), workers)
    return [network(SCALE(mmodes).to(device)).sigmoid().item() for mmodes in loader]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=["cache", "predict"])
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--workers", type=int, required=True)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    set_track_meta(False)
    files = list(csv.DictReader(args.manifest.read_text().splitlines()))
    work = cache
    if args.work == "predict":
        work = partial(predict, network=Classifier().to(args.device).eval(), device=args.device)
    work(files[:1], 0)
    report(seconds=seconds_for(partial(work, files, args.workers)))


if __name__ == "__main__":
    main()
