"""What the bundles' configs add to MONAI's Ignite engines: checks, batches, handlers and results."""

from ussl_monai.engines.batches import PrepareMModes
from ussl_monai.engines.device import best_device, keep_freed_memory, mixed_precision, place
from ussl_monai.engines.evaluation import ScoreWriter, held_out_clips, load_trained
from ussl_monai.engines.inferer import ChunkedInferer
from ussl_monai.engines.monitor import EpochSummary, PairMonitor
from ussl_monai.engines.preflight import begin, choose, flag
from ussl_monai.engines.progress import Progress
from ussl_monai.engines.publishing import publish
from ussl_monai.engines.run import Run, name_run
from ussl_monai.engines.schedule import hold_then_decay
from ussl_monai.engines.selection import KeepBest, StopIfDiverged
from ussl_monai.engines.workflow import find_bundle_root

__all__ = [
    "ChunkedInferer",
    "EpochSummary",
    "KeepBest",
    "PairMonitor",
    "PrepareMModes",
    "Progress",
    "Run",
    "ScoreWriter",
    "StopIfDiverged",
    "begin",
    "best_device",
    "choose",
    "find_bundle_root",
    "flag",
    "held_out_clips",
    "hold_then_decay",
    "keep_freed_memory",
    "load_trained",
    "mixed_precision",
    "name_run",
    "place",
    "publish",
]
