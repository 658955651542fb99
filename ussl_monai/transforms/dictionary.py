"""The augmentations for MONAI's dictionary samples. Each takes `keys`, then its namesake's keywords."""

from collections.abc import Hashable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from monai.config import KeysCollection
from monai.transforms import MapTransform, Randomizable

from ussl_monai.transforms import batch, intensity, spatial


class _RandDictionary(Randomizable, MapTransform):
    """Gives every key the same draws, as MONAI's own dictionary transforms do."""

    wraps: ClassVar[type[batch.RandBatchTransform]]

    def __init__(
        self, keys: KeysCollection = "image", *, allow_missing_keys: bool = False, **settings: Any
    ) -> None:
        MapTransform.__init__(self, keys, allow_missing_keys)
        self.transform = self.wraps(**settings)

    def set_random_state(self, seed: int | None = None, state: np.random.RandomState | None = None) -> Self:
        self.transform.set_random_state(seed, state)
        return self

    def _known(self, data: Mapping[Hashable, Any]) -> dict[str, Any]:
        return {}

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        result = dict(data)
        for index, key in enumerate(self.key_iterator(result)):
            result[key] = self.transform(result[key], randomize=index == 0, **self._known(data))
        return result


class RandMModeCropd(_RandDictionary):
    """With `line_key`, the crop is anchored to the pleural line's depth found under that key."""

    wraps = spatial.RandMModeCrop

    def __init__(
        self, keys: KeysCollection = "image", *, line_key: str | None = None, **settings: Any
    ) -> None:
        super().__init__(keys, **settings)
        self.line_key = line_key

    def _known(self, data: Mapping[Hashable, Any]) -> dict[str, Any]:
        return {"line": data[self.line_key]} if self.line_key else {}


class RandHorizontalFlipd(_RandDictionary):
    wraps = spatial.RandHorizontalFlip


class RandBlurd(_RandDictionary):
    wraps = spatial.RandBlur


class RandNoised(_RandDictionary):
    wraps = intensity.RandNoise


class RandSpeckled(_RandDictionary):
    wraps = intensity.RandSpeckle


class RandBrightnessd(_RandDictionary):
    wraps = intensity.RandBrightness


class RandContrastd(_RandDictionary):
    wraps = intensity.RandContrast


class RandBrightnessShiftd(_RandDictionary):
    wraps = intensity.RandBrightnessShift


class RandSolarized(_RandDictionary):
    wraps = intensity.RandSolarize


class RandEitherOrderd(_RandDictionary):
    wraps = batch.RandEitherOrder


class RandWarpd(_RandDictionary):
    wraps = spatial.RandWarp


class RandGammad(_RandDictionary):
    wraps = intensity.RandGamma


class RandFadeStilld(_RandDictionary):
    wraps = intensity.RandFadeStill
