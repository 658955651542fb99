"""Clips and labels as the bundles take them, and the reasons why they do not."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ussl_monai.io.clip import Clip
from ussl_monai.io.errors import InputError, causes
from ussl_monai.io.mask import read_mask
from ussl_monai.io.read import read_clip, read_header


class UnusableClipError(ValueError):
    """A sound file that the method cannot judge. It is listed with this reason and gets no guess."""


def failure(error: Exception, path: Path) -> tuple[str, str]:
    """The status and reason that `error` gives the input `path`. An error that is not its fault is raised."""
    for cause in causes(error):
        if isinstance(cause, UnusableClipError):
            return "skipped", str(cause)
        if isinstance(cause, InputError):
            return "unreadable", str(cause).removeprefix(f"{path}: ")
    raise error


def load_b_mode(path: Path, fps: float | None = None) -> Clip:
    """`fps` replaces the file's own timing."""
    if reason := read_header(path).not_b_mode:
        raise UnusableClipError(f"not B-mode cine: {reason}")
    clip = read_clip(path)
    return replace(clip, fps=fps, times_s=np.arange(len(clip.frames)) / fps) if fps else clip


def load_labelled_frames(
    path: Path | None, clip: Clip, empty_frames: Sequence[int] = (), *, empty_is_background: bool = False
) -> dict[int, NDArray[np.unsignedinteger]]:
    """The labels (H, W) of each frame that is painted, is among `empty_frames`, or is a still."""
    mask = read_mask(path, clip) if path else np.zeros(clip.frames.shape, np.uint8)
    labelled = np.array([frame.any() for frame in mask])
    for frame in empty_frames:
        if frame >= len(mask):
            raise InputError(f"empty_frames lists frame {frame + 1} of a sweep of {len(mask)}. Correct it.")
        if mask[frame].any():
            raise InputError(
                f"empty_frames lists frame {frame + 1}, which is painted in the mask. "
                "Frames count from 1, as in ITK-SNAP; correct one or the other."
            )
        labelled[frame] = True
    if clip.is_still or (empty_is_background and path):
        labelled[:] = True
    if not labelled.any():
        raise UnusableClipError("no frame of the mask is painted, or listed in empty_frames")
    return {int(frame): mask[frame] for frame in np.flatnonzero(labelled)}
