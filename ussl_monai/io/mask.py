"""A mask file becomes labels on its clip's grid."""

import logging
import os
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from ussl_monai.io.clip import Clip
from ussl_monai.io.errors import Refusal, reading
from ussl_monai.io.formats import identify
from ussl_monai.io.placement import Placement, place
from ussl_monai.io.read import open_file
from ussl_monai.io.volume import Volume, open_volume

logger = logging.getLogger(__name__)

_MAX_LABEL = np.iinfo(np.uint32).max


def read_mask(path: str | os.PathLike[str], clip: Clip) -> NDArray[np.unsignedinteger]:
    """Labels of the shape of `clip.frames`, in the smallest unsigned dtype that holds them. 0 is background.

    A volume is placed by its geometry where that fits the clip's grid, and otherwise pixel for pixel.

    Raises:
        InputError: If the file cannot be read whole, does not hold labels, or does not fit the clip.
    """
    path = Path(path)
    with reading(path), open_file(path) as file:
        volume = _open(path, file)
        placement = _placement(path, volume, clip)
        mask = np.zeros(clip.frames.shape, np.uint8)
        for index, plane in enumerate(volume.planes()):
            if plane.any():  # Frames left untouched take no memory.
                labels = _labels(plane)
                mask = mask.astype(np.promote_types(mask.dtype, labels.dtype), copy=False)
                placement.view(mask)[index] = labels
        return mask


def _open(path: Path, file: BinaryIO) -> Volume:
    found = identify(file)
    if found is None or found.kind not in ("volume", "still"):
        raise Refusal("not a NIfTI, NRRD, MHA or PNG mask", "Save the mask as .nii.gz, or as PNG for a still")
    if found.kind == "volume":
        return open_volume(path, file, found.name)
    from ussl_monai.io.mask_picture import open_mask_picture

    return open_mask_picture(file, found.name)


def _placement(path: Path, volume: Volume, clip: Clip) -> Placement:
    grid = volume.grid if volume.oriented else None
    if grid and (placement := place(volume.size, grid, clip.size, clip.grid)):
        return placement
    if volume.size == clip.size:
        if volume.grid:
            logger.warning(
                "%s: its geometry is not the clip's, so it is matched pixel for pixel. Check an overlay.",
                path,
            )
        return Placement()
    mask_size, clip_size = ("x".join(map(str, size)) for size in (volume.size, clip.size))
    sizes = f"the mask's size is {mask_size} and the clip's is {clip_size} (columns x rows x frames)"
    if volume.size == clip.size[::-1]:
        raise Refusal(f"{sizes}: its axes are in (frame, row, column) order", "Save the transposed array")
    raise Refusal(sizes, "Check that it belongs to this clip, and save it at the clip's full size")


def _labels(plane: NDArray) -> NDArray:
    if plane.ndim > 2:
        raise Refusal(
            f"it has {plane.shape[2]} values for each voxel, as colours or overlapping segments do",
            "Export it as a label map",
        )
    if plane.dtype.kind not in "biu":
        whole = np.rint(plane)
        # Scale factors in a header leave labels slightly off.
        if not np.allclose(plane, whole, rtol=0, atol=1e-3):
            raise Refusal("it has values that are not whole numbers", "Threshold it, and save the labels")
        plane = whole
    low, high = plane.min().item(), plane.max().item()
    if low < 0 or high > _MAX_LABEL:
        raise Refusal(f"it has the value {low if low < 0 else high:g}", "Number the labels from 1, on 0")
    return plane.astype(np.min_scalar_type(int(high)), copy=False)
