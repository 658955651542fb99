"""NIfTI, NRRD and MetaImage files, which hold clips and masks alike."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from numpy.typing import NDArray

from ussl_monai.io.errors import Refusal
from ussl_monai.io.grid import Grid
from ussl_monai.io.limits import check_size


@dataclass(frozen=True)
class Volume:
    """A file's voxels in their stored order, which need not be that of any clip.

    Attributes:
        size: Along the file's axes, the fastest first: (W, H, T) for a clip.
        planes: Each call yields `size[2]` arrays of (size[1], size[0]), with a last axis more for colour.
        grid: None for a picture.
        oriented: Whether the file states its place in space. If not, `grid` has only its spacing.
        step_s: Seconds from one plane to the next, where the file has a time axis.
    """

    size: tuple[int, int, int]
    planes: Callable[[], Iterator[NDArray]]
    grid: Grid | None = None
    oriented: bool = False
    step_s: float | None = None


def open_volume(path: Path, file: BinaryIO, name: str) -> Volume:
    """`file` is `path`, opened, and must stay open while the planes are read. `name` is its format's."""
    if name == "NIfTI":
        from ussl_monai.io.nifti import open_nifti

        return open_nifti(file)
    from ussl_monai.io.itk_volume import open_with_itk

    return open_with_itk(path, file, name)


def three_axes(shape: tuple[int, ...]) -> tuple[int, int, int]:
    """The size without the axes of length 1 that tools put before or after time. Checks the limits."""
    later = [length for length in shape[2:] if length != 1]
    if len(shape) < 2 or len(later) > 1:
        raise Refusal(
            f"its size of {'x'.join(map(str, shape))} is not one series of pictures",
            "Save each series as its own file",
        )
    frames = later[0] if later else 1
    check_size(frames, shape[1], shape[0])
    return shape[0], shape[1], frames
