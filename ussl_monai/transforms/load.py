"""From a path to a clip."""

from collections.abc import Hashable, Mapping
from typing import Any

from monai.config import KeysCollection
from monai.transforms import MapTransform

from ussl_monai.io.usable import load_b_mode


class LoadClipd(MapTransform):
    """Read each path as a `Clip`. A frame rate under `"fps"` replaces the file's own timing."""

    def __init__(self, keys: KeysCollection = "image") -> None:
        super().__init__(keys)

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        result = dict(data)
        for key in self.key_iterator(result):
            result[key] = load_b_mode(result[key], result.get("fps"))
        return result
