"""The bundle's live model, behind the objects that its inference.json defines."""

import copy
import threading
from pathlib import Path
from typing import Any

import torch
from monai.bundle import ConfigParser

from ussl_monai.data import Case, MaskTask, Task
from ussl_monai.io import InputError
from ussl_monai.io.digest import file_stamp
from ussl_monai.io.usable import UnusableClipError
from ussl_monai.networks import StoredModel


def open_config(bundle: Path, stage: str, settings: dict[str, Any]) -> ConfigParser:
    parser = ConfigParser()
    parser.read_config(bundle / "configs" / f"{stage}.json")
    parser.update({"bundle_root": str(bundle), **settings})
    return parser


class Predictor:
    """One set of weights, loaded strictly and kept warm. Threads may share it."""

    def __init__(self, bundle: Path, settings: dict[str, Any]) -> None:
        parser = open_config(bundle, "inference", settings | {"dataset#data": []})
        self.stored: StoredModel = parser.get_parsed_content("model")
        self.dataset, self.prepare_batch, self.inferer, self.network, self.device = map(
            parser.get_parsed_content, ("dataset", "evaluator#prepare_batch", "inferer", "network", "device")
        )
        self.threshold = parser.get_parsed_content("threshold") if "threshold" in parser else None

    def prepare(self, case: Case, **hints: object) -> dict[str, Any]:
        """The batch that the evaluator would get. `hints` are added to what the preprocessing is given."""
        dataset = copy.copy(self.dataset)
        dataset.data, dataset.hints = [case], {**dataset.hints, **hints}
        batch = dataset[0]
        if (clip := batch["clip"]).status != "ok":
            kind = UnusableClipError if clip.status == "skipped" else InputError
            raise kind(f"{case.image} gets no proposal: {clip.reason}")
        return batch

    @torch.no_grad()
    def predict(self, batch: dict[str, Any]) -> torch.Tensor:
        """What the evaluator would give as `pred`."""
        images, _, *more = self.prepare_batch(batch, self.device)
        arguments, keywords = more or ((), {})
        return self.inferer(images, self.network, *arguments, **keywords)


class LiveModel:
    """Follows `models/model.pt`, whoever replaces it."""

    def __init__(self, bundle: Path, task: Task | MaskTask, device: str) -> None:
        self.bundle = bundle
        self.file = bundle / "models" / "model.pt"
        self.task = task
        self.device = device
        self._loaded: tuple[object, Predictor] | None = None
        self._lock = threading.Lock()

    def get(self) -> Predictor:
        if not self.file.exists():
            raise InputError("There is no model yet. Label some clips without one, and train.")
        with self._lock:
            stamp = file_stamp(self.file)
            if not self._loaded or self._loaded[0] != stamp:
                predictor = Predictor(self.bundle, {"weights": str(self.file), "device": self.device})
                if predictor.stored.card.task != self.task:
                    raise InputError(f"{self.file} now has another task. Restart the server.")
                self._loaded = stamp, predictor
            return self._loaded[1]
