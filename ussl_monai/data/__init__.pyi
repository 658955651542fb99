from .cache import Cache
from .cases import Case, identify
from .exposure import Exposure
from .fraction import take_fraction, take_frames
from .frames import FrameDataset, PreparedSweep
from .inputs import Inputs, list_inputs
from .loaders import make_loader
from .manifest import Record, read_manifest
from .mask_task import MaskTask
from .mmodes import LabelledDataset, PairDataset, PreparedClip
from .prepare import Prepared
from .shared import SharePasses
from .splits import Assignment, Splits
from .task import Task
from .whole import ReadAhead, WholeDataset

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
    "SharePasses",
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
