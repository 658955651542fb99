"""From a path to a clip."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from monai.config import KeysCollection
from monai.transforms import MapTransform

from ussl_monai.io import read_clip, read_header


class UnusableClipError(ValueError):
    """A sound file that the method cannot judge. It is listed with this reason and gets no guess."""


class LoadClipd(MapTransform):
    """Read each path as a `Clip`. A frame rate under `"fps"` replaces the file's own timing."""

    def __init__(self, keys: KeysCollection = "image") -> None:
        super().__init__(keys)

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        result = dict(data)
        for key in self.key_iterator(result):
            if reason := read_header(result[key]).not_b_mode:
                raise UnusableClipError(f"not B-mode cine: {reason}")
            clip = read_clip(result[key])
            if fps := result.get("fps"):
                clip = replace(clip, fps=fps, times_s=np.arange(len(clip.frames)) / fps)
            result[key] = clip
        return result
