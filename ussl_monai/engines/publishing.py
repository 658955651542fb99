"""The end of pretraining and training: the weights, their card, and their place in the bundle."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

from monai.engines import SupervisedTrainer
from torch import nn

from ussl_monai import __version__
from ussl_monai.data import Case, Exposure, MaskTask, Prepared, Task
from ussl_monai.data.describe import describe
from ussl_monai.data.names import note_names
from ussl_monai.data.processes import process_count
from ussl_monai.engines.run import Run
from ussl_monai.io import InputError
from ussl_monai.io.digest import digest_file
from ussl_monai.networks import ModelCard, Start
from ussl_monai.networks.weights import install, save_weights

# Numbers and words from fixed lists, which a shared card may show.
_RECIPE = ("recipe", "method", "mode", "augmentation", "embedding", "reconstruction_loss", "mask_ratio")
_NUMBERS = ("batch_size", "learning_rate", "label_fraction", "frame_step", "seed")

logger = logging.getLogger(__name__)


def make_card(
    *,
    bundle: str,
    run: Run,
    start: Start,
    clips: Sequence[Prepared],
    network: nn.Module,
    described: nn.Module,
    preprocessing: object,
    extraction: object,
    remember: Sequence[str],
    task: Task | MaskTask | None = None,
) -> ModelCard:
    """Read from the objects that ran, and not from the settings, so that it is true under overrides too.

    Args:
        network: What was trained. With no `task`, only its `transferred` modules are kept.
        described: The module whose name and `arguments` say what to build.
        preprocessing: The transforms that all stages share.
        remember: Attributes of `extraction`, or else settings, that later stages must repeat.
    """
    used = [clip for clip in clips if clip.usable]
    return ModelCard(
        bundle=bundle,
        architecture={"name": type(described).__name__, **getattr(described, "arguments", {})},
        input_size=list(used[0].read([0])["image"].shape[-2:]),
        settings={name: getattr(extraction, name, run.settings.get(name)) for name in remember},
        preprocessing=describe(preprocessing),
        parts=list(dict(network.named_children()) if task else getattr(network, "transferred", ["encoder"])),
        origin=start.origin,
        method=run.settings.get("method", start.inherit("method", None)),
        task=task,
        phantom=any(cast(Case, clip.record).phantom for clip in used) or start.inherit("phantom", False),
        recipe=run.settings["recipe"],
        package_version=__version__,
        history=start.inherit("history", []),
    )


@dataclass
class Publisher:
    """Makes `network` the bundle's `model.pt` or, if it has learnt no task, its `pretrained.pt`."""

    run: Run
    network: nn.Module
    card: ModelCard
    start: Start
    clips: Mapping[str, Sequence[Prepared]]
    exposure: Exposure
    models_dir: str | Path
    site_dir: str | Path
    # Of a federated run's last round, whose weights the next round's replace.
    installed: str | None = field(default=None, init=False)

    @property
    def name(self) -> str:
        return "model.pt" if self.card.task else "pretrained.pt"

    def store(self, name: str) -> Path:
        """Write the weights as they stand into the run's folder, with their card and whom they have seen."""
        weights = self.run.folder / name
        save_weights(weights, self.network, parts=None if self.card.task else self.card.parts)
        self.card.write(weights)
        self._record(weights)
        return weights

    def install(self) -> None:
        weights, target = self.run.folder / self.name, Path(self.models_dir) / self.name
        if not weights.exists():
            raise InputError(f"{weights} has been removed. Delete its folder, or name another --output_dir.")
        self._record(weights)
        if kept := install(weights, target, supersedes=self.installed):
            logger.info("The model that it replaces is kept as %s", kept)
        self.installed = digest_file(weights)
        logger.info("Installed %s", target)

    def publish(self, trainer: SupervisedTrainer, seconds: float) -> None:
        """`run.json` marks the run as finished. From there on, the same command only installs."""
        validation = getattr(trainer.state, "validation", {})
        history = [*self.start.inherit("history", []), self._describe_run(trainer)]
        self.card = replace(self.card, validation=validation, history=history)
        self.store(self.name)
        settings, start = self.run.settings, self.start
        settings["init"] = settings["init"] or ("pretrained" if start.model else start.origin)
        self.run.finish(
            samples_seen=trainer.state.samples_seen,
            training_seconds=round(seconds, 3),
            processes=process_count(),
            starting_weights=start.name,
            phantom=self.card.phantom,
            **{**trainer.state.metrics, **validation},
        )
        self.install()

    def _describe_run(self, trainer: SupervisedTrainer) -> dict[str, Any]:
        settings = self.run.settings
        return {
            "stage": self.run.stage,
            "started_from": self.start.digest if self.start.model else self.start.origin,
            "federated": self.run.federated,
            "simulated": all(cast(Case, clip.record).phantom for clip in self.run.clips if clip.usable),
            "counts": self.run.counts,
            "epochs": trainer.state.epoch,
            "samples_seen": trainer.state.samples_seen,
            "settings": {n: settings[n] for n in (*_RECIPE, *_NUMBERS) if settings.get(n) is not None},
        }

    def _record(self, weights: Path) -> None:
        used = {
            split: [cast(Case, clip.record) for clip in group if clip.usable]
            for split, group in self.clips.items()
        }
        self.exposure.write(self.site_dir, weights, **used)
        note_names(self.site_dir, self.exposure.root, self.run.splits.cases)
