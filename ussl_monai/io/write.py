"""Masks and clips as files that open over each other in a viewer. Each appears whole or not at all."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ussl_monai.io.clip import Clip
from ussl_monai.io.errors import InputError

_NIFTI = (".nii", ".nii.gz")


def write_mask(path: str | os.PathLike[str], mask: NDArray, clip: Clip, *, indexed: bool = False) -> None:
    """Save boolean or integer labels, of the shape of `clip.frames`, so that `read_mask` gives them back.

    The name chooses the format: .nii.gz or .nii, on the clip's grid, or .png for a still. A PNG whose
    only label is 1 is black and white, unless `indexed` asks for the palette that any other gets.

    Raises:
        InputError: If the mask does not fit the clip or the format.
    """
    path = Path(path)
    if mask.shape != clip.frames.shape:
        raise InputError(
            f"{path}: the mask's shape is {mask.shape} and the clip's is {clip.frames.shape}. "
            "Give it as (frames, rows, columns), at the clip's size."
        )
    if mask.dtype == bool:
        mask = mask.view(np.uint8)
    if mask.dtype.kind not in "iu" or (mask.dtype.kind == "i" and mask.min() < 0):
        raise InputError(f"{path}: the mask is not of integers from 0 up. Threshold it, or convert it.")
    dtype = np.min_scalar_type(int(mask.max()))

    if path.name.lower().endswith(_NIFTI):
        from ussl_monai.io.nifti import write_nifti

        write_nifti(path, mask, clip.grid, dtype)
    elif path.suffix.lower() != ".png":
        raise InputError(f"{path}: masks are not written in this format. End the name in .nii.gz or .png.")
    elif not clip.is_still or dtype != np.uint8:
        raise InputError(f"{path}: a PNG holds one frame, with labels up to 255. End the name in .nii.gz.")
    else:
        from ussl_monai.io.mask_picture import write_png

        write_png(path, mask[0].astype(np.uint8), indexed=indexed or mask.max() > 1)


def write_volume(path: str | os.PathLike[str], clip: Clip) -> None:
    """Save the grey frames as NIfTI on the grid of the clip's masks, without timing or calibration.

    Raises:
        InputError: If the name does not end in .nii.gz or .nii.
    """
    path = Path(path)
    if not path.name.lower().endswith(_NIFTI):
        raise InputError(f"{path}: volumes are written as NIfTI. End the name in .nii.gz.")
    from ussl_monai.io.nifti import write_nifti

    write_nifti(path, clip.frames, clip.grid, np.uint8)
