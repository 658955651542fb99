"""NIfTI, read and written a plane at a time. `nifti[column, row, frame]` is `frames[frame, row, column]`."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import nibabel as nib
import numpy as np
from nibabel.openers import Opener
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import DTypeLike, NDArray

from ussl_monai.io.atomic import replacing
from ussl_monai.io.errors import CutShort
from ussl_monai.io.formats import GZIP
from ussl_monai.io.grid import Grid
from ussl_monai.io.volume import Volume, three_axes

_LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])  # Its own inverse
_MILLIMETRES = {"meter": 1000.0, "micron": 0.001}
_SECONDS = {"sec": 1.0, "msec": 1e-3, "usec": 1e-6}
_NIFTI_1_MAX_LENGTH = 32767


def open_nifti(file: BinaryIO) -> Volume:
    compressed = file.read(len(GZIP)) == GZIP
    file.seek(0)
    stream: Any = gzip.GzipFile(fileobj=file) if compressed else file
    kind = nib.Nifti2Image if nib.Nifti2Header.may_contain_header(stream.read(540)) else nib.Nifti1Image
    stream.seek(0)
    image: Any = kind.from_stream(stream)
    size = three_axes(image.shape)
    voxels = image.dataobj.reshape(size)

    def planes() -> Iterator[NDArray]:
        try:
            for index in range(size[2]):
                plane = voxels[:, :, index].T
                yield structured_to_unstructured(plane) if plane.dtype.names else plane
            stream.read(1)  # At its end, gzip checks the sum.
        except (EOFError, ValueError) as error:
            raise CutShort from error

    header = image.header
    space_unit, time_unit = header.get_xyzt_units()
    scale = _MILLIMETRES.get(space_unit, 1.0)
    # Through text, so that the 0.04 stored in 32 bits is 25 frames a second.
    zooms = [float(str(zoom)) for zoom in header.get_zooms()]
    timed = len(zooms) > 3 and image.shape[3] > 1 and time_unit in _SECONDS and zooms[3] != 1
    step_s = zooms[3] * _SECONDS[time_unit] if timed else None
    x, y, z = (zoom * scale or 1.0 for zoom in [*zooms, 1.0][:3])
    affine = _LPS_TO_RAS @ header.get_best_affine() * scale
    steps, origin = affine[:3, :3], affine[:3, 3]
    if not (header["sform_code"] or header["qform_code"]) or not abs(np.linalg.det(steps)) > 0:
        return Volume(size, planes, Grid((x, y, z)), step_s=step_s)
    return Volume(size, planes, Grid.from_steps(steps, origin), oriented=True, step_s=step_s)


def write_nifti(path: Path, frames: NDArray, grid: Grid, dtype: DTypeLike) -> None:
    """Store (T, H, W) `frames` as `dtype`, which must hold their values. Compressed if `path` ends in .gz."""
    affine = _LPS_TO_RAS @ grid.affine
    kind = nib.Nifti1Image if len(frames) <= _NIFTI_1_MAX_LENGTH else nib.Nifti2Image
    image = kind(frames.T, affine, dtype=dtype)
    image.set_qform(affine, "scanner")
    image.set_sform(affine, "scanner")
    image.header.set_xyzt_units("mm")
    with replacing(path) as scratch, Opener(str(scratch), "wb") as stream:
        image.to_stream(stream.fobj)
