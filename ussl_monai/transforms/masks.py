"""From a mask file to the classes of the frames that were labelled."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from monai.transforms import Transform
from numpy.typing import NDArray

from ussl_monai.io import Clip, InputError, read_mask
from ussl_monai.transforms.load import UnusableClipError


class LoadMaskd(Transform):
    """Read the file under `"mask"` for the `Clip` under `"image"`.

    Adds `"truth"`, which maps each labelled frame's index to its classes (H, W), and `"classes"`, their
    number. A frame is labelled if anything is painted in it, if it is among `"empty_frames"`, or if it
    is a still.

    Args:
        labels: For each class, its values in the mask. None is one class of all that are not 0.
        empty_is_background: Take a sweep's empty frames as labelled too.
    """

    def __init__(
        self, *, labels: Sequence[Sequence[int]] | None = None, empty_is_background: bool = False
    ) -> None:
        self.labels = labels
        self.empty_is_background = empty_is_background

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        clip: Clip = data["image"]
        mask = read_mask(data["mask"], clip) if data.get("mask") else np.zeros(clip.frames.shape, np.uint8)
        labelled = np.array([frame.any() for frame in mask])
        for frame in data.get("empty_frames") or ():
            if frame >= len(mask):
                raise InputError(
                    f"empty_frames lists frame {frame + 1} of a sweep of {len(mask)}. Correct it."
                )
            if mask[frame].any():
                raise InputError(
                    f"empty_frames lists frame {frame + 1}, which is painted in the mask. "
                    "Frames count from 1, as in ITK-SNAP; correct one or the other."
                )
            labelled[frame] = True
        if clip.is_still or (self.empty_is_background and data.get("mask")):
            labelled[:] = True
        if not labelled.any():
            raise UnusableClipError("no frame of the mask is painted, or listed in empty_frames")
        truth = {int(frame): self._classes(mask[frame]) for frame in np.flatnonzero(labelled)}
        return {**data, "truth": truth, "classes": len(self.labels) if self.labels else 1}

    def _classes(self, values: NDArray[np.integer]) -> NDArray[np.uint8]:
        if self.labels is None:
            return (values != 0).view(np.uint8)
        classes = np.zeros(values.shape, np.uint8)
        for index, own in enumerate(self.labels, 1):
            classes[np.isin(values, own)] = index
        return classes
