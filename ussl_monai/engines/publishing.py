"""The end of pretraining and training: the weights, their card, and their place in the bundle."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from monai.engines import SupervisedTrainer
from torch import nn

from ussl_monai import __version__
from ussl_monai.data import Case, Exposure, MaskTask, Prepared, Task
from ussl_monai.data.describe import describe
from ussl_monai.engines.run import Run
from ussl_monai.networks import ModelCard, Start
from ussl_monai.networks.weights import install, save_weights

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
    )


def publish(
    *,
    run: Run,
    trainer: SupervisedTrainer,
    card: ModelCard,
    start: Start,
    clips: Mapping[str, Sequence[Prepared]],
    exposure: Exposure,
    models_dir: str | Path,
    site_dir: str | Path,
) -> None:
    """Install the trainer's network as `model.pt` or, if it has learnt no task, as `pretrained.pt`."""
    weights = run.folder / ("model.pt" if card.task else "pretrained.pt")
    save_weights(weights, trainer.network, parts=None if card.task else card.parts)
    validation = getattr(trainer.state, "validation", {})
    replace(card, validation=validation).write(weights)
    used = {
        split: [cast(Case, clip.record) for clip in group if clip.usable] for split, group in clips.items()
    }
    exposure.write(site_dir, weights, **used)

    target = Path(models_dir) / weights.name
    if kept := install(weights, target):
        logger.info("The model that it replaces is kept as %s", kept)
    logger.info("Installed %s", target)
    run.settings["init"] = run.settings["init"] or ("pretrained" if start.model else start.origin)
    run.finish(
        samples_seen=trainer.state.samples_seen,
        training_seconds=round(trainer.state.times["COMPLETED"], 3),
        starting_weights=start.name,
        phantom=card.phantom,
        **{**trainer.state.metrics, **validation},
    )
