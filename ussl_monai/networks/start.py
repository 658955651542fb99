"""Where a run's weights come from."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from torch import nn

from ussl_monai.data import MaskTask, Task
from ussl_monai.io import InputError
from ussl_monai.io.digest import digest_file
from ussl_monai.networks.card import ModelCard
from ussl_monai.networks.weights import StoredModel

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Start:
    """Starting weights: one of the bundle's `model`s, or else ImageNet's or random ones.

    Attributes:
        origin: `imagenet` or `random`, however many runs lie between.
        checkpoint: A local copy of timm's ImageNet checkpoint.
    """

    origin: str
    model: StoredModel | None = None
    checkpoint: Path | None = None

    @classmethod
    def choose(
        cls, init: str | None, models_dir: str | Path, bundle: str, *, prefer: Sequence[str] = ("pretrained",)
    ) -> Self:
        """With no `init`: the first of `prefer` that the bundle has, else ImageNet."""
        models = Path(models_dir)
        if init is None:
            init = next((name for name in prefer if (models / f"{name}.pt").exists()), "imagenet")
        if init in ("imagenet", "random"):
            return cls(init)
        file = models / f"{init}.pt" if init in ("pretrained", "model") else Path(str(init)).expanduser()
        if not file.exists() and not file.suffix:
            raise InputError(
                f"--init is '{init}'. Choose imagenet, random, pretrained, model or a weights file."
            )
        if file.suffix == ".safetensors":
            if not file.is_file():
                raise InputError(f"{file}: there is no such file. Check --init.")
            return cls("imagenet", checkpoint=file)
        model = StoredModel.open(file, bundle)
        return cls(model.card.origin, model)

    @property
    def card(self) -> ModelCard | None:
        return self.model.card if self.model else None

    @property
    def file(self) -> Path | None:
        return self.model.file if self.model else None

    @property
    def digest(self) -> str:
        if self.checkpoint:
            return digest_file(self.checkpoint)
        return self.model.digest if self.model else self.origin

    @property
    def name(self) -> str:
        return str(self.file or self.checkpoint or self.origin)

    def inherit(self, field: str, default: Any) -> Any:
        """The starting model's own value of a card field or setting, so that no setting need be repeated."""
        return getattr(self.card, field, self.card.settings.get(field, default)) if self.card else default

    def load_into[Network: nn.Module](self, network: Network, task: Task | MaskTask | None = None) -> Network:
        """Fill all that the weights hold, but the head only if they were trained for `task`."""
        logger.info("Starting weights: %s", self.name)
        if self.model and task is not None and _same_task(self.model.card.task, task):
            self.model.load_into(network)
        elif self.model:
            for name, part in network.named_children():
                if name in self.model.card.parts and name != "head":
                    self.model.load_into(part, prefix=f"{name}.")
        elif self.origin == "imagenet":
            self._load_imagenet(network.get_submodule("encoder"))
        return network

    def _load_imagenet(self, encoder: nn.Module) -> None:
        load = getattr(encoder, "load_imagenet", None)
        if load is None:
            raise InputError(f"{type(encoder).__name__} has no load_imagenet method. Use --init random.")
        try:
            load(self.checkpoint)
        except Exception as error:  # The hub client and safetensors each have their own errors.
            fault = f"{self.checkpoint} is not timm's {encoder.imagenet_weights}"
            raise InputError(
                f"{fault if self.checkpoint else 'The ImageNet weights could not be downloaded'} "
                f"({type(error).__name__}). On a machine with internet, fetch model.safetensors from "
                f"huggingface.co/timm/{encoder.imagenet_weights} and give its path as --init. "
                "Or start from the bundle's own weights with --init model, or use --init random."
            ) from error


def _same_task(*tasks: Task | MaskTask | None) -> bool:
    """Sliding is one task, whether a site writes `absent` or 1."""
    return tasks[0] == tasks[1] or all(isinstance(task, Task) and task.is_sliding for task in tasks)
