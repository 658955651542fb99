"""The end of pretraining and training: the weights, their card, and their place in the bundle."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from monai.engines import SupervisedTrainer

from ussl_monai import __version__
from ussl_monai.data import Case, Exposure, PreparedClip, Task
from ussl_monai.data.describe import describe
from ussl_monai.engines.run import Run
from ussl_monai.engines.selection import KeepBest
from ussl_monai.io.digest import digest_file
from ussl_monai.networks import ModelCard, Start
from ussl_monai.networks.weights import install, save_weights

logger = logging.getLogger(__name__)


def publish(
    *,
    run: Run,
    trainer: SupervisedTrainer,
    start: Start,
    preprocessing: object,
    clips: Mapping[str, Sequence[PreparedClip]],
    exposure: Exposure,
    models_dir: str | Path,
    site_dir: str | Path,
    task: Task | None = None,
    best: KeepBest | None = None,
) -> None:
    """Install a classifier as `model.pt` or, with no `task`, the encoder alone as `pretrained.pt`."""
    scores: dict[str, Any] = trainer.state.metrics | (best.restore() if best else {})
    used = {
        split: [cast(Case, clip.record) for clip in group if clip.usable] for split, group in clips.items()
    }
    # Measured on the data, so that it is true of a replaced extraction too.
    example = next(clip for clip in clips["train"] if clip.usable)
    card = ModelCard(
        architecture=type(trainer.network.get_submodule("encoder")).__name__,
        input_size=list(example.read([0])[0].shape[-2:]),
        segment_s=example.segments[0].end_s - example.segments[0].start_s,
        preprocessing=describe(preprocessing),
        origin=start.origin,
        method=run.settings.get("method", start.inherit("method", None)),
        task=task,
        phantom=any(case.phantom for case in used["train"]) or bool(start.inherit("phantom", False)),
        recipe=run.settings["recipe"],
        package_version=__version__,
    )
    weights = run.folder / ("model.pt" if task else "pretrained.pt")
    save_weights(weights, trainer.network, prefix="" if task else "encoder.")
    card.write(weights)
    exposure.write(site_dir, digest_file(weights), **used)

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
        **scores,
    )
