"""Objectives. SimCLR's is MONAI's `ContrastiveLoss`, and segmentation's its `DiceCELoss`."""

from ussl_monai.losses.barlow_twins import BarlowTwinsLoss
from ussl_monai.losses.pair import PairObjective
from ussl_monai.losses.reconstruction import MaskedMSELoss, MaskedRMSEMAELoss
from ussl_monai.losses.vicreg import VICRegLoss
from ussl_monai.losses.whole_batch import WholeBatchLoss

__all__ = [
    "BarlowTwinsLoss",
    "MaskedMSELoss",
    "MaskedRMSEMAELoss",
    "PairObjective",
    "VICRegLoss",
    "WholeBatchLoss",
]
