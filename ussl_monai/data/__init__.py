"""From a folder and its manifest to split, cached samples."""

from ussl_monai.data.cache import Cache
from ussl_monai.data.cases import Case, identify
from ussl_monai.data.exposure import Exposure
from ussl_monai.data.fraction import take_fraction, take_frames
from ussl_monai.data.frames import FrameDataset, PreparedSweep
from ussl_monai.data.inputs import Inputs, list_inputs
from ussl_monai.data.loaders import make_loader
from ussl_monai.data.manifest import Record, read_manifest
from ussl_monai.data.mask_task import MaskTask
from ussl_monai.data.mmodes import LabelledDataset, PairDataset, PreparedClip
from ussl_monai.data.prepare import Prepared
from ussl_monai.data.splits import Assignment, Splits
from ussl_monai.data.task import Task
from ussl_monai.data.whole import ReadAhead, WholeDataset

__all__ = [
    "Assignment",
    "Cache",
    "Case",
    "Exposure",
    "FrameDataset",
    "Inputs",
    "LabelledDataset",
    "MaskTask",
    "PairDataset",
    "Prepared",
    "PreparedClip",
    "PreparedSweep",
    "ReadAhead",
    "Record",
    "Splits",
    "Task",
    "WholeDataset",
    "identify",
    "list_inputs",
    "make_loader",
    "read_manifest",
    "take_fraction",
    "take_frames",
]
