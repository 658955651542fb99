"""Keeping a run's folder to one run and one process."""

import json
import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ussl_monai.data import Case, Splits
from ussl_monai.engines import workflow
from ussl_monai.engines.preflight import flag
from ussl_monai.io import InputError
from ussl_monai.io.atomic import remove_scratch, write_json
from ussl_monai.io.digest import digest, digest_file
from ussl_monai.io.versioned import read_versioned

FORMAT_VERSION = 1
IDENTITY, STATE, RECORD = "identity.json", "state.pt", "run.json"

# They say where things are or how the work is done, and leave its result alone.
WITHOUT_EFFECT = {"device", "cache_dir", "activation_checkpointing"}
_FREE = WITHOUT_EFFECT | {"dataset_dir", "manifest", "init", "bundle_root", "output_dir", "skip_unreadable"}
_ADDED = ("ShareStatistics", "join_processes")
_WRAPPERS = {"replicate": "network", "WholeBatchLoss": "loss"}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Identity:
    """All that decides a training run's result.

    Data and weights count by content, so a job can go on from another copy of them on another machine.
    Only what the stage uses counts, so labelling can go on beside pretraining.
    """

    stage: str
    settings: dict[str, Any]
    config: str
    data: str
    weights: str
    format_version: int = FORMAT_VERSION

    @property
    def name(self) -> str:
        return f"{self.stage}-{digest(asdict(self))[:8]}"

    def differences(self, stored: Mapping[str, Any]) -> list[str]:
        if stored["stage"] != self.stage:
            return [f"it is a {stored['stage']} run"]
        before = stored["settings"]
        changes = [
            f"--{n} was {before.get(n)}, not {v}" for n, v in self.settings.items() if before.get(n) != v
        ]
        parts = {"config": "its config or overrides", "data": "its data", "weights": "its starting weights"}
        return changes + [
            f"{what} differed" for key, what in parts.items() if stored[key] != getattr(self, key)
        ]


def identify_run(stage: str, splits: Splits, weights_digest: str) -> Identity:
    names = workflow.setting_names()
    settings = {name: workflow.setting(name) for name in names if name not in _FREE}
    left_out = (*names, "_meta_", "imports", "finalize")
    body = _alone({key: value for key, value in workflow.raw_config().items() if key not in left_out})
    data: list[list[object]]
    if stage == "pretrain":
        labelled = not flag("use_unlabelled", settings.get("use_unlabelled", True))
        data = [[c.image, c.digest, c.hints] for c in splits.of("train", labelled=labelled)]
    else:
        data = [
            [c.image, c.digest, c.hints, c.patient, c.split, _label(c)]
            for split in ("train", "val")
            for c in splits.of(split, labelled=True)
        ]
    # Its weights are not what the same settings give alone, so it must not pass for such a run.
    stage = f"federated-{stage}" if workflow.is_federated() else stage
    return Identity(
        stage, json.loads(json.dumps(settings, default=str)), digest(body), digest(data), weights_digest
    )


def _label(case: Case) -> str | None:
    return digest_file(case.mask) if case.mask and case.mask.is_file() else case.label


def _alone(node: Any) -> Any:
    """A config without what `multi_gpu.yaml` adds, so that any number of processes can continue a run."""
    if isinstance(node, list):
        return [_alone(item) for item in node if not (isinstance(item, dict) and _name(item) in _ADDED)]
    if isinstance(node, dict):
        inner = _WRAPPERS.get(_name(node))
        return node[inner] if inner else {key: _alone(value) for key, value in node.items()}
    return node


def _name(component: Mapping[str, Any]) -> str:
    return str(component.get("_target_")).rpartition(".")[2]


def claim(folder: Path, identity: Identity) -> FileLock:
    """Lock `folder` for a training run. The system drops the lock when its process ends, however it ends."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.resolve() / ".lock", timeout=0, is_singleton=True)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"{folder} is in use by another process. Wait for it, stop it, or name another --output_dir."
        ) from None
    try:
        refuse_other_run(folder, identity)
    except InputError:
        lock.release()
        raise
    remove_scratch(folder)
    _mention_stopped_run(folder, identity)
    write_json(folder / IDENTITY, asdict(identity), durable=True)
    return lock


def _mention_stopped_run(folder: Path, identity: Identity) -> None:
    """Someone who meant to continue a run should not find out hours later that it started again."""
    stopped = list(folder.parent.glob(f"{identity.stage}-*/{STATE}"))
    if stopped and not (folder / IDENTITY).exists():
        latest = max(stopped, key=lambda file: file.stat().st_mtime).parent
        reasons = "; ".join(_objections(latest, identity)[:4]) or "this one has another --output_dir"
        logger.warning("This is a new run, and not the unfinished one in %s: %s.", latest, reasons)


def refuse_other_run(folder: Path, identity: Identity | None = None) -> None:
    """With no `identity`, only a training run's folder is refused: scores and predictions can be redone."""
    if reasons := _objections(folder, identity):
        raise InputError(
            f"{folder} holds another run ({'; '.join(reasons[:4])}), and nothing in it was changed. "
            "Name another --output_dir, or repeat that run's command to continue it."
        )


def _objections(folder: Path, identity: Identity | None) -> list[str]:
    """A run that never finished an epoch has left nothing to lose."""
    if not ((folder / STATE).exists() or (folder / RECORD).exists()):
        return []
    if not (folder / IDENTITY).exists():
        return ["it has another stage's results"] if identity else []
    stored = read_versioned(folder / IDENTITY, FORMAT_VERSION)
    return identity.differences(stored) if identity else [f"it is a {stored['stage']} run"]
