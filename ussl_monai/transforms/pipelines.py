"""The paper's two pretraining pipelines under one name each, for grey levels of 0 to 255."""

from monai.transforms import Compose

from ussl_monai.transforms.batch import RandEitherOrder
from ussl_monai.transforms.intensity import (
    RandBrightness,
    RandContrast,
    RandNoise,
    RandSolarize,
    RandSpeckle,
)
from ussl_monai.transforms.spatial import RandBlur, RandHorizontalFlip, RandMModeCrop


class MModeAugmentation(Compose):
    """The seven steps of section 3.2.3."""

    def __init__(self) -> None:
        jitter = RandEitherOrder([RandBrightness(), RandContrast()])
        super().__init__(
            [RandMModeCrop(), RandHorizontalFlip(), RandBlur(), RandNoise(), RandSpeckle(), jitter]
        )


class ByolAugmentation(Compose):
    """BYOL's pipeline without its colour steps (section 3.3.2)."""

    def __init__(self) -> None:
        super().__init__(
            [
                RandMModeCrop(prob=1.0, max_top=1.0),
                RandHorizontalFlip(),
                RandEitherOrder([RandBrightness(prob=1.0), RandContrast(prob=1.0)], prob=0.8),
                RandBlur(kernel=(13, 13)),
                RandSolarize(),
            ]
        )
