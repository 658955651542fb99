"""Simulated ultrasound with known labels, for demos and tests. Results on it have no clinical meaning."""

from ussl_monai.phantom.lung import LungPhantom, simulate_lung
from ussl_monai.phantom.lung_dataset import write_lung_dataset
from ussl_monai.phantom.lung_sites import SITES
from ussl_monai.phantom.wrist import WristPhantom, simulate_wrist
from ussl_monai.phantom.wrist_dataset import write_wrist_dataset

__all__ = [
    "SITES",
    "LungPhantom",
    "WristPhantom",
    "simulate_lung",
    "simulate_wrist",
    "write_lung_dataset",
    "write_wrist_dataset",
]
