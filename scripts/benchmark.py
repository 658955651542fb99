"""Pretraining speed: the bundle's paper recipe against the same recipe from stock MONAI parts.

Each runs in a process of its own, in turn, on the same phantom segments. The time is the trainer's,
first step included; start-up and M-mode extraction are left out on both sides. Run it on a quiet
Linux machine.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np

from ussl_monai.apps.bundles import copy_bundle
from ussl_monai.io import read_clip
from ussl_monai.phantom import write_lung_dataset

BATCH = 128


def run(*command: object) -> tuple[str, float]:
    """A Python command's output, and its main process's peak memory in GB."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen([sys.executable, *map(str, command)], stdout=out, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        out.seek(0)
        errors.seek(0)
        if status:
            sys.exit(errors.read())
        return out.read(), usage.ru_maxrss * 1024 / 1e9


def time_ours(folder: Path, args: argparse.Namespace) -> tuple[float, float]:
    settings = {
        "config_file": folder / "bundle/configs/pretrain.json",
        "dataset_dir": folder / "phantom",
        "output_dir": folder / "run",
        "init": "random",
        "reserve": False,
        "epochs": args.epochs,
        "device": args.device,
    }
    _, memory = run("-m", "monai.bundle", "run", *(f"--{name}={value}" for name, value in settings.items()))
    record = json.loads((folder / "run/run.json").read_text())
    return record["samples_seen"] / record["training_seconds"], memory


def time_stock(folder: Path, args: argparse.Namespace, workers: int) -> tuple[float, float]:
    mmodes = folder / "mmodes.npz"
    if not mmodes.exists():
        segments = [np.load(file)["image"] for file in sorted(folder.glob("bundle/cache/segments/*/*.npy"))]
        np.savez(mmodes, *segments)
    options = (
        f"--epochs={args.epochs}",
        f"--workers={workers}",
        f"--batch_size={BATCH}",
        f"--device={args.device}",
    )
    output, memory = run(Path(__file__).with_name("stock_pretraining.py"), mmodes, *options)
    return args.epochs * len(np.load(mmodes)) / float(output.split()[-1]), memory


def write_segments(folder: Path, count: int) -> None:
    """`count` clips of one segment each, so that both sides run whole batches of the same data."""
    write_lung_dataset(folder, patients=0, unlabelled_patients=count, seed=2)
    clips = sorted(path.relative_to(folder) for path in folder.rglob("*.dcm"))
    short = [clip for clip in clips if read_clip(folder / clip).times_s[-1] < 5]
    (folder / "manifest.csv").write_text("\n".join(map(str, ["image", *short[:count]])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=2, help=f"of {BATCH} pairs in an epoch")
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--workers", type=int, nargs="+", default=[0, 2], help="the peer's; its best counts")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()

    results: dict[str, list[tuple[float, float]]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_segments(folder / "phantom", args.batches * BATCH)
        copy_bundle("lung_sliding", folder / "bundle")
        for _ in range(args.rounds):
            results.setdefault("ussl_monai", []).append(time_ours(folder, args))
            for workers in args.workers:
                name = f"stock MONAI, {workers} workers"
                results.setdefault(name, []).append(time_stock(folder, args, workers))

    speeds = {name: median(speed for speed, _ in rounds) for name, rounds in results.items()}
    for name, rounds in results.items():
        each, memory = ", ".join(f"{speed:.1f}" for speed, _ in rounds), max(peak for _, peak in rounds)
        print(f"{name:26} {speeds[name]:6.1f} pairs/s ({each}), peak {memory:.1f} GB")
    ours = speeds.pop("ussl_monai")
    print(f"Ratio of medians to the fastest peer: {ours / max(speeds.values()):.2f}")


if __name__ == "__main__":
    main()
