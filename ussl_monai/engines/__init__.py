"""What the bundles' configs add to MONAI's Ignite engines: checks, batches, handlers and results."""

from ussl_monai.engines.batches import PrepareClip, PrepareFrames, PrepareMModes, PrepareSweep
from ussl_monai.engines.device import best_device, keep_freed_memory, mixed_precision, place
from ussl_monai.engines.evaluation import held_out_cases, load_trained
from ussl_monai.engines.federated import Rounds, install_global, site_validator
from ussl_monai.engines.inferer import ChunkedInferer, SharingInferer, SweepInferer
from ussl_monai.engines.monitor import EpochSummary, PairMonitor, ReconstructionMonitor
from ussl_monai.engines.preflight import begin, choose, flag
from ussl_monai.engines.progress import Progress
from ussl_monai.engines.publishing import Publisher, make_card
from ussl_monai.engines.reseed import Reseed
from ussl_monai.engines.run import Run, name_run, name_training
from ussl_monai.engines.schedule import hold_then_decay
from ussl_monai.engines.scorecard import record_scores
from ussl_monai.engines.segmentation import MaskWriter
from ussl_monai.engines.segmentation_scores import OverlapWriter
from ussl_monai.engines.selection import KeepBest, SelectModel, StopIfDiverged
from ussl_monai.engines.sliding_scores import ScoreWriter
from ussl_monai.engines.state import RunState
from ussl_monai.engines.threshold import discrete_masks, fit_threshold, list_operating_points
from ussl_monai.engines.training import train
from ussl_monai.engines.workflow import find_bundle_root, is_federated, named_weights

__all__ = [
    "ChunkedInferer",
    "EpochSummary",
    "KeepBest",
    "MaskWriter",
    "OverlapWriter",
    "PairMonitor",
    "PrepareClip",
    "PrepareFrames",
    "PrepareMModes",
    "PrepareSweep",
    "Progress",
    "Publisher",
    "ReconstructionMonitor",
    "Reseed",
    "Rounds",
    "Run",
    "RunState",
    "ScoreWriter",
    "SelectModel",
    "SharingInferer",
    "StopIfDiverged",
    "SweepInferer",
    "begin",
    "best_device",
    "choose",
    "discrete_masks",
    "find_bundle_root",
    "fit_threshold",
    "flag",
    "held_out_cases",
    "hold_then_decay",
    "install_global",
    "is_federated",
    "keep_freed_memory",
    "list_operating_points",
    "load_trained",
    "make_card",
    "mixed_precision",
    "name_run",
    "name_training",
    "named_weights",
    "place",
    "record_scores",
    "site_validator",
    "train",
]
