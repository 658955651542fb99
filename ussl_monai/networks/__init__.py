"""The networks, and their weights on disk."""

from ussl_monai.networks.card import ModelCard
from ussl_monai.networks.classifier import MModeClassifier
from ussl_monai.networks.efficientnet import EfficientNetEncoder
from ussl_monai.networks.joint_embedding import JointEmbedding, Projector
from ussl_monai.networks.mae import MaskedAutoencoder
from ussl_monai.networks.simmim import SimMIM
from ussl_monai.networks.start import Start
from ussl_monai.networks.transunet import TransUNet
from ussl_monai.networks.weights import StoredModel

__all__ = [
    "EfficientNetEncoder",
    "JointEmbedding",
    "MModeClassifier",
    "MaskedAutoencoder",
    "ModelCard",
    "Projector",
    "SimMIM",
    "Start",
    "StoredModel",
    "TransUNet",
]
