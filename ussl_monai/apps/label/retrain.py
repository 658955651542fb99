"""The child process of one round: train a candidate, and score it and the live model on validation.

It installs nothing, so killing it at any moment leaves the live model as it was.
"""

import json
import pickle
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ignite.engine import Engine, Events

from ussl_monai.apps.running import run_config
from ussl_monai.io.atomic import write_json
from ussl_monai.io.errors import causes, short_message

_SHARED_WITH_EVALUATION = ("dataset_dir", "manifest", "device", "cache_dir", "skip_unreadable", "asked_task")


@dataclass(frozen=True)
class Round:
    """`settings` are train.json's. `live` is the model to compare with, and `folder` gets the results."""

    bundle: Path
    folder: Path
    settings: dict[str, Any]
    live: Path | None

    @property
    def candidate(self) -> Path:
        return self.folder / "model.pt"

    @property
    def result(self) -> Path:
        return self.folder / "result.json"


class TellEpochs:
    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(
            Events.EPOCH_COMPLETED, lambda: print(f"Epoch {engine.state.epoch} of {engine.state.max_epochs}")
        )


def run_round(job: Round) -> dict[str, Any]:
    # Frames that nobody looked at are empty in the server's masks.
    sparse = {"empty_is_background": False} if "task" in job.settings else {}
    overrides = {
        "publisher#models_dir": job.folder,
        "tell_epochs": {"_target_": "ussl_monai.apps.label.retrain.TellEpochs"},
        "train#trainer#train_handlers": "$@train#handlers + [@tell_epochs]",
    }
    run = run_config(job.bundle / "configs" / "train.json", job.settings | sparse | overrides)[0]
    result: dict[str, Any] = {"run": run.folder}
    shared = {name: value for name, value in job.settings.items() if name in _SHARED_WITH_EVALUATION}
    for name, weights in (("new", job.candidate), ("old", job.live)):
        if weights:
            settings = shared | sparse | {"split": "val", "weights": weights, "pictures": False}
            scored = run_config(job.bundle / "configs" / "evaluate.json", settings)[0].folder
            result[name] = json.loads((scored / "metrics.json").read_text(encoding="utf-8"))
    return result


def main() -> None:
    job = pickle.load(sys.stdin.buffer)
    try:
        write_json(job.result, run_round(job))
    except Exception as error:
        message = short_message(error)
        write_json(job.result, {"error": message or f"Error: {list(causes(error))[-1]!r}"})
        if not message:
            raise


if __name__ == "__main__":
    main()
