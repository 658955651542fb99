"""Pretraining objectives on the embeddings of two views. SimCLR's is MONAI's `ContrastiveLoss`."""

from ussl_monai.losses.barlow_twins import BarlowTwinsLoss
from ussl_monai.losses.pair import PairObjective
from ussl_monai.losses.vicreg import VICRegLoss

__all__ = ["BarlowTwinsLoss", "PairObjective", "VICRegLoss"]
