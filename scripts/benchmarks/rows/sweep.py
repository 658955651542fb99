"""Segmenting a sweep, from file to mask and picture, with `fast` and at the paper's size."""

from collections.abc import Iterator
from functools import partial

from PIL import Image

from benchmarks.bone import FRAMES, segment, write_sweep
from benchmarks.harness import Comparison, Setup
from ussl_monai.io import read_clip


def comparisons(setup: Setup) -> Iterator[Comparison]:
    for size in setup.sizes:
        sweep, frames = write_sweep(setup, size), FRAMES[size]
        contenders = {
            f"`--recipe {recipe}`": partial(segment, setup, recipe, sweep) for recipe in ("fast", "paper")
        }
        yield Comparison(f"A sweep of {frames} frames", "15x", contenders, 1, frames, "frames")
    stills = setup.new_folder()
    for index, frame in enumerate(read_clip(sweep).frames):
        Image.fromarray(frame).save(stills / f"{index}.png")
    contenders = {"`--recipe fast`": partial(segment, setup, "fast", stills)}
    yield Comparison("Its frames as PNG stills, with a picture of each", "", contenders, 1, frames, "frames")
