"""A JPEG cine loop to grey frames."""

from collections.abc import Iterator
from functools import partial

from benchmarks.clips import SHAPES, write_clips
from benchmarks.harness import OURS, Comparison, Setup, program

READERS = {OURS: "ours", "LoadImage, pydicom": "PydicomReader", "LoadImage, ITK": "ITKReader"}
FILES = {"small": 15, "large": 3}


def comparisons(setup: Setup) -> Iterator[Comparison]:
    for size in setup.sizes:
        files = [*write_clips(setup, "small", 1), *write_clips(setup, size, FILES[size])]
        frames, rows, columns = SHAPES[size]
        yield Comparison(
            f"{columns} x {rows} x {frames}, {'colour' if size == 'large' else 'grey'}",
            "8x, in 0.2 of its memory",
            {name: partial(program, "read_cine", reader, *files) for name, reader in READERS.items()},
            rounds=1,
        )
