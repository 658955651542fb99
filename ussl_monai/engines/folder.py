"""Keeping a run's folder to one run and one process."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ussl_monai.data import Splits
from ussl_monai.engines import workflow
from ussl_monai.io import InputError
from ussl_monai.io.atomic import remove_scratch, write_json
from ussl_monai.io.digest import digest, digest_file

FORMAT_VERSION = 1
IDENTITY, STATE, RECORD = "identity.json", "state.pt", "run.json"

# They say where things are or how the work is done, and leave its result alone.
_FREE = {"dataset_dir", "manifest", "init", "device", "bundle_root", "cache_dir", "output_dir"}
_FREE |= {"activation_checkpointing", "skip_unreadable"}


@dataclass(frozen=True)
class Identity:
    """All that decides a training run's result.

    Data and weights count by content, so a job can go on from another copy of them on another machine.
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
    body = {key: value for key, value in workflow.raw_config().items() if key not in (*names, "_meta_")}
    data = [
        [
            c.image,
            c.digest,
            c.patient,
            c.split,
            c.hints,
            digest_file(c.mask) if c.mask and c.mask.is_file() else c.label,
        ]
        for c in splits.cases
    ]
    # Its weights are not what the same settings give alone, so it must not pass for such a run.
    stage = f"federated-{stage}" if workflow.is_federated() else stage
    return Identity(
        stage, json.loads(json.dumps(settings, default=str)), digest(body), digest(data), weights_digest
    )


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
    write_json(folder / IDENTITY, asdict(identity), durable=True)
    return lock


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
    stored = json.loads((folder / IDENTITY).read_text(encoding="utf-8"))
    if stored["format_version"] != FORMAT_VERSION:
        raise InputError(f"{folder} was written by a newer ussl_monai. Upgrade the package.")
    return identity.differences(stored) if identity else [f"it is a {stored['stage']} run"]
