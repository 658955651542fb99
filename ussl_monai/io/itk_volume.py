"""NRRD and MetaImage, through ITK, which holds the whole volume in memory."""

import functools
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import itk
import numpy as np
from numpy.typing import NDArray

from ussl_monai.io.errors import Refusal
from ussl_monai.io.grid import Grid
from ussl_monai.io.volume import Volume, three_axes

_HEADER_BYTES = 1 << 20
_DETACHED = {
    "NRRD": rb"(?im)^data ?file:",
    "MetaImage": rb"(?m)^ElementDataFile\s*[=:]\s*(?!(?i:local)\s*$)\S",
}
# ITK loads its modules on first use, and neither that nor its NRRD library is safe among threads.
_ITK = threading.Lock()


def open_with_itk(path: Path, file: BinaryIO, name: str) -> Volume:
    # The voxels could change without the header, and a cache would not notice.
    if re.search(_DETACHED[name], file.read(_HEADER_BYTES)):
        raise Refusal("this header keeps its voxels in another file", "Save it as one .nrrd, .mha or .nii.gz")
    with _itk(name):
        reader = (itk.NrrdImageIO if name == "NRRD" else itk.MetaImageIO).New()
        reader.SetFileName(str(path))
        reader.ReadImageInformation()
        size = three_axes(tuple(map(reader.GetDimensions, range(reader.GetNumberOfDimensions()))))
    channels = reader.GetNumberOfComponents()

    @functools.cache
    def voxels() -> NDArray:
        with _itk(name):
            return _voxels(path, reader).reshape(size[::-1] + ((channels,) if channels > 1 else ()))

    return Volume(size, lambda: iter(voxels()), _grid(reader), oriented=True)


@contextmanager
def _itk(name: str) -> Iterator[None]:
    with _ITK:
        try:
            yield
        except RuntimeError as error:  # Its text is a path in ITK's sources.
            raise Refusal(f"the {name} file is damaged or cut short") from error


def _voxels(path: Path, reader: Any) -> NDArray:
    """The type is named, since `itk.imread` fails on signed bytes and on channels of integers."""
    stored = reader.GetComponentTypeAsString(reader.GetComponentType())
    types = {
        "unsigned_char": itk.UC,
        "char": itk.SS,
        "unsigned_short": itk.US,
        "short": itk.SS,
        "float": itk.F,
    }
    kind = itk.Image if reader.GetNumberOfComponents() == 1 else itk.VectorImage
    image_type = kind[types.get(stored, itk.D), reader.GetNumberOfDimensions()]
    source = itk.ImageFileReader[image_type].New(FileName=str(path), ImageIO=reader)
    source.Update()
    return itk.array_view_from_image(source.GetOutput())


def _grid(reader: Any) -> Grid:
    axes = min(reader.GetNumberOfDimensions(), 3)
    steps, origin = np.eye(3), np.zeros(3)
    for axis in range(axes):
        steps[:axes, axis] = np.multiply(reader.GetDirection(axis)[:axes], reader.GetSpacing(axis))
        origin[axis] = reader.GetOrigin(axis)
    return Grid.from_steps(steps, origin)
