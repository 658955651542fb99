"""JPEG cine loops of one 3 s segment each, made from phantoms or from real clips."""

import csv
import functools
import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pydicom
from pydicom.encaps import encapsulate

from benchmarks.harness import Setup
from ussl_monai.io import Clip, InputError, read_clip
from ussl_monai.io.usable import UnusableClipError
from ussl_monai.mmode import locate_pleura
from ussl_monai.mmode.plan import SEGMENT_S, plan_mmodes
from ussl_monai.phantom import SITES, simulate_lung
from ussl_monai.phantom.dicom import write_dicom

# Frames, rows and columns. The large are stored in colour, as scanners export them.
SHAPES = {"small": (60, 180, 240), "large": (90, 600, 800)}
# How many make a folder.
COUNTS = {"small": 48, "large": 8}
SOURCES, QUALITY, GRAIN = 8, 90, 3


def describe(size: str) -> str:
    frames, rows, columns = SHAPES[size]
    return f"{COUNTS[size]} clips of {columns} x {rows} x {frames}"


def write_clips(setup: Setup, size: str, count: int) -> list[Path]:
    """Rows share them. No two have the same pixels."""
    paths = [setup.scratch / size / f"{number:05d}.dcm" for number in range(count)]
    paths[0].parent.mkdir(exist_ok=True)
    sources = _sources(setup.clips)
    for number, path in enumerate(paths):
        if not path.exists():
            _write(path, _vary(sources[number % len(sources)], SHAPES[size], number), colour=size == "large")
    return paths


def write_folder(
    setup: Setup, size: str, splits: Sequence[str] = (), *, bounds: bool = False
) -> dict[str, Path]:
    """A bundle's settings for a clip in each of `splits`, or for COUNTS training clips. Labels alternate.

    With `bounds`, the manifest puts the line in the middle third, so that every clip gives a segment.
    """
    splits = splits or ["train"] * COUNTS[size]
    paths, manifest = write_clips(setup, size, len(splits)), setup.new_folder() / "manifest.csv"
    line = [SHAPES[size][2] * third // 3 if bounds else "" for third in (1, 2)]
    with manifest.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["image", "label", "split", "pleura_x0", "pleura_x1"])
        for number, (path, split) in enumerate(zip(paths, splits, strict=True)):
            table.writerow([path.name, ("present", "absent")[number % 2], split, *line])
    return {"dataset_dir": paths[0].parent, "manifest": manifest}


def write_located(setup: Setup, size: str) -> Path:
    """A manifest of `write_folder`'s clips with our locator's bounds, so that a peer cuts as many columns."""
    manifest = setup.new_folder() / "located.csv"
    with manifest.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["image", "pleura_x0", "pleura_x1"])
        for path in write_clips(setup, size, COUNTS[size]):
            if box := locate_pleura(read_clip(path).frames):
                table.writerow([path, box.x0, box.x1])
    return manifest


@functools.cache
def _sources(folder: Path | None) -> list[Clip]:
    if folder is None:
        return [simulate_lung(n, sliding=n % 2 == 0, site=SITES[n % len(SITES)]).clip for n in range(SOURCES)]
    usable = list(islice(filter(None, map(_usable, sorted(folder.rglob("*")))), SOURCES))
    return usable or sys.exit(f"{folder} has no lung clip of {SEGMENT_S:g} s with a pleural line.")


def _usable(path: Path) -> Clip | None:
    try:
        clip = read_clip(path)
        plan_mmodes(clip)
    except InputError, UnusableClipError:
        return None
    first = clip.times_s < SEGMENT_S
    return replace(clip, frames=clip.frames[first], times_s=clip.times_s[first])


def _vary(source: Clip, shape: tuple[int, int, int], seed: int) -> Clip:
    """The first segment at another size, with grain. Enlarged and smooth, it would decode too easily."""
    count, rows, columns = shape
    picks = np.searchsorted(source.times_s, np.arange(count) * SEGMENT_S / count, side="right") - 1
    grain = np.random.default_rng(seed).integers(0, 2 * GRAIN, (rows + 7 * count, columns), np.uint8)
    frames = np.empty(shape, np.uint8)
    for index, pick in enumerate(picks):
        frame = cv2.resize(source.frames[pick], (columns, rows))
        frames[index] = cv2.add(frame, grain[7 * index :][:rows] * (frame > 4 * GRAIN))
    return Clip(frames, fps=count / SEGMENT_S, spacing_mm=(0.1, 0.1))


def _write(path: Path, clip: Clip, *, colour: bool) -> None:
    columns, rows, _ = clip.size
    write_dicom(path, clip, region=(0, 0, columns - 1, rows - 1), patient=path.stem, site="", quality=QUALITY)
    if colour:
        options = (cv2.IMWRITE_JPEG_QUALITY, QUALITY)
        options += (cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422)
        dataset = pydicom.dcmread(path)
        dataset.PixelData = encapsulate(
            [cv2.imencode(".jpg", cv2.merge([frame] * 3), options)[1].tobytes() for frame in clip.frames]
        )
        dataset.SamplesPerPixel, dataset.PlanarConfiguration = 3, 0
        dataset.PhotometricInterpretation = "YBR_FULL_422"
        dataset.save_as(path)
