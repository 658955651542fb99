"""Read cine loops as grey frames (T, H, W). The memory is what that adds to the process."""

import argparse
import json
import re
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ussl_monai.io import read_clip
from ussl_monai.io.memory import release_freed_memory


def stock_reader(name: str) -> Callable[[Path], np.ndarray]:
    """`LoadImage` at its cheapest: it keeps the bytes and their order, and takes green for grey."""
    from monai.transforms import LoadImage

    options = {"PydicomReader": {"swap_ij": False}, "ITKReader": {"reverse_indexing": True}}[name]
    load = LoadImage(name, dtype=None, **options)

    def read(file: Path) -> np.ndarray:
        frames = load(file).numpy()
        return frames[..., 1] if frames.ndim == 4 else frames

    return read


def _memory(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reader", choices=["ours", "PydicomReader", "ITKReader"])
    parser.add_argument("warm_up", type=Path, help="a small file, read first to load the libraries")
    parser.add_argument("files", type=Path, nargs="+")
    args = parser.parse_args()
    read = read_clip if args.reader == "ours" else stock_reader(args.reader)
    read(args.warm_up)
    release_freed_memory()
    # Starts the peak afresh.
    Path("/proc/self/clear_refs").write_text("5")
    before, taken = _memory("VmRSS"), []
    for file in args.files:
        started = time.monotonic()
        read(file)
        taken.append(time.monotonic() - started)
    print(json.dumps({"seconds": np.median(taken), "memory": _memory("VmHWM") - before}))


if __name__ == "__main__":
    main()
