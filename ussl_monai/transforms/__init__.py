"""MONAI transforms: loading, extraction, and augmentation of whole batches."""

from ussl_monai.io.usable import UnusableClipError
from ussl_monai.mmode.plan import Segment, Source
from ussl_monai.transforms.batch import RandBatchTransform, RandEitherOrder
from ussl_monai.transforms.dictionary import (
    RandBlurd,
    RandBrightnessd,
    RandBrightnessShiftd,
    RandContrastd,
    RandEitherOrderd,
    RandFadeStilld,
    RandGammad,
    RandHorizontalFlipd,
    RandMModeCropd,
    RandNoised,
    RandSolarized,
    RandSpeckled,
    RandWarpd,
)
from ussl_monai.transforms.extract import ExtractMModesd
from ussl_monai.transforms.frames import FitFramesd, FitLabeld, Original, SelectFramesd
from ussl_monai.transforms.intensity import (
    RandBrightness,
    RandBrightnessShift,
    RandContrast,
    RandFadeStill,
    RandGamma,
    RandNoise,
    RandSolarize,
    RandSpeckle,
)
from ussl_monai.transforms.load import LoadClipd
from ussl_monai.transforms.masks import LoadMaskd
from ussl_monai.transforms.pipelines import ByolAugmentation, MModeAugmentation
from ussl_monai.transforms.spatial import RandBlur, RandHorizontalFlip, RandMModeCrop, RandWarp

__all__ = [
    "ByolAugmentation",
    "ExtractMModesd",
    "FitFramesd",
    "FitLabeld",
    "LoadClipd",
    "LoadMaskd",
    "MModeAugmentation",
    "Original",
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
    "RandFadeStill",
    "RandFadeStilld",
    "RandGamma",
    "RandGammad",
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
    "RandWarp",
    "RandWarpd",
    "Segment",
    "SelectFramesd",
    "Source",
    "UnusableClipError",
]
