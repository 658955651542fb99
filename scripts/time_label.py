"""Time warm requests to `ussl label` for a phantom sweep of 100 frames.

Usage: python scripts/time_label.py TRAINED_BONE_BUNDLE [ROWS COLUMNS]
"""

import re
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import psutil
from monailabel.client.client import MONAILabelClient

from ussl_monai.apps.bundles import copy_bundle
from ussl_monai.io import Clip, read_clip, write_volume
from ussl_monai.phantom import write_wrist_dataset

FRAMES, REPEATS = 100, 3


def write_sweeps(folder: Path, rows: int, columns: int) -> list[str]:
    """One for each request, so that no request finds its proposal already stored."""
    write_wrist_dataset(folder / "phantom", patients=1, sweeps_per_patient=REPEATS + 1)
    for file in (folder / "phantom/sweeps").iterdir():
        frames = read_clip(file).frames
        chosen = frames[np.arange(FRAMES) * len(frames) // FRAMES]
        sweep = Clip(np.stack([cv2.resize(frame, (columns, rows)) for frame in chosen]))
        write_volume(folder / "studies" / f"{file.stem}.nii.gz", sweep)
    return sorted(file.name for file in (folder / "studies").iterdir())


def main(source: str, rows: str = "480", columns: str = "640") -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copytree(
            Path(source, "models"), copy_bundle("bone_segmentation", folder / "bundle") / "models"
        )
        names = write_sweeps(folder, int(rows), int(columns))
        command = [sys.executable, "-c", "from ussl_monai.apps.cli import app; app()", "label"]
        command += [str(folder / "bundle"), "--studies", str(folder / "studies"), "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = next(m[1] for line in server.stdout if (m := re.search(r"connect to (\S+)", line)))
                client, process, times = MONAILabelClient(address, scratch), psutil.Process(server.pid), []
                for _ in names:
                    name = client.next_sample("random", {})["id"]
                    wall, cpu = time.perf_counter(), sum(process.cpu_times()[:2])
                    client.infer(
                        "bone_segmentation", name, {"result_extension": ".nrrd", "result_dtype": "uint8"}
                    )
                    times.append((time.perf_counter() - wall, sum(process.cpu_times()[:2]) - cpu))
            finally:
                server.terminate()
    wall, cpu = map(statistics.median, zip(*times[1:], strict=True))
    print(f"{FRAMES} frames of {rows} x {columns}, median of {REPEATS}: {wall:.2f} s; server CPU {cpu:.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
