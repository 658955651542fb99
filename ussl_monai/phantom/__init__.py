"""Simulated ultrasound with known labels, for demos and tests. Results on it have no clinical meaning."""

from ussl_monai.phantom.lung import LungPhantom, simulate_lung
from ussl_monai.phantom.lung_dataset import write_lung_dataset
from ussl_monai.phantom.lung_sites import SITES

__all__ = ["SITES", "LungPhantom", "simulate_lung", "write_lung_dataset"]
