"""MONAI transforms: loading, M-mode extraction, and augmentation of whole batches."""

from ussl_monai.transforms.batch import RandBatchTransform, RandEitherOrder
from ussl_monai.transforms.dictionary import (
    RandBlurd,
    RandBrightnessd,
    RandBrightnessShiftd,
    RandContrastd,
    RandEitherOrderd,
    RandHorizontalFlipd,
    RandMModeCropd,
    RandNoised,
    RandSolarized,
    RandSpeckled,
)
from ussl_monai.transforms.extract import ExtractMModesd, Segment, Source
from ussl_monai.transforms.intensity import (
    RandBrightness,
    RandBrightnessShift,
    RandContrast,
    RandNoise,
    RandSolarize,
    RandSpeckle,
)
from ussl_monai.transforms.load import LoadClipd, UnusableClipError
from ussl_monai.transforms.pipelines import ByolAugmentation, MModeAugmentation
from ussl_monai.transforms.spatial import RandBlur, RandHorizontalFlip, RandMModeCrop

__all__ = [
    "ByolAugmentation",
    "ExtractMModesd",
    "LoadClipd",
    "MModeAugmentation",
    "RandBatchTransform",
    "RandBlur",
    "RandBlurd",
    "RandBrightness",
    "RandBrightnessShift",
    "RandBrightnessShiftd",
    "RandBrightnessd",
    "RandContrast",
    "RandContrastd",
    "RandEitherOrder",
    "RandEitherOrderd",
    "RandHorizontalFlip",
    "RandHorizontalFlipd",
    "RandMModeCrop",
    "RandMModeCropd",
    "RandNoise",
    "RandNoised",
    "RandSolarize",
    "RandSolarized",
    "RandSpeckle",
    "RandSpeckled",
    "Segment",
    "Source",
    "UnusableClipError",
]
