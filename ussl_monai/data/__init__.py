"""From a folder and its manifest to split, cached samples."""

from ussl_monai.data.cache import MModeCache
from ussl_monai.data.cases import Case, identify
from ussl_monai.data.datasets import ClipDataset, LabelledDataset, PairDataset
from ussl_monai.data.exposure import Exposure
from ussl_monai.data.fraction import take_fraction
from ussl_monai.data.inputs import Inputs, list_inputs
from ussl_monai.data.loaders import ReadAhead, make_loader
from ussl_monai.data.manifest import Record, read_manifest
from ussl_monai.data.prepare import PreparedClip
from ussl_monai.data.splits import Assignment, Splits
from ussl_monai.data.task import Task

__all__ = [
    "Assignment",
    "Case",
    "ClipDataset",
    "Exposure",
    "Inputs",
    "LabelledDataset",
    "MModeCache",
    "PairDataset",
    "PreparedClip",
    "ReadAhead",
    "Record",
    "Splits",
    "Task",
    "identify",
    "list_inputs",
    "make_loader",
    "read_manifest",
    "take_fraction",
]
