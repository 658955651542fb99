"""From a mask file to the classes of the frames that were labelled."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from monai.transforms import Transform
from numpy.typing import NDArray

from ussl_monai.io.usable import load_labelled_frames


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
        frames = load_labelled_frames(
            data.get("mask"),
            data["image"],
            data.get("empty_frames") or (),
            empty_is_background=self.empty_is_background,
        )
        truth = {index: self._classes(values) for index, values in frames.items()}
        return {**data, "truth": truth, "classes": len(self.labels) if self.labels else 1}

    def _classes(self, values: NDArray[np.unsignedinteger]) -> NDArray[np.uint8]:
        """In place where the values are bytes, since a fully painted sweep can fill gigabytes."""
        painted = values != 0
        classes = values.astype(np.uint8, copy=False)
        if self.labels is None:
            classes[painted] = 1
        else:
            found = values[painted]
            indices = range(1, len(self.labels) + 1)
            classes[painted] = np.select([np.isin(found, own) for own in self.labels], indices)
        return classes
