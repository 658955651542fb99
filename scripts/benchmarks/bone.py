"""What the bone rows share: wrist phantoms, and the bundle under a stopwatch."""

from functools import cache
from pathlib import Path

import torch
from monai.engines import SupervisedEvaluator

from benchmarks.harness import Measure, Setup
from benchmarks.stages import KEEP_MEMORY, STOPWATCH, run_stage, step_watch, timed
from ussl_monai.apps.bundles import copy_bundle
from ussl_monai.phantom import simulate_wrist, write_wrist_dataset
from ussl_monai.phantom.dicom import write_dicom

FRAMES = {"small": 24, "large": 96}


@cache
def _labelled(setup: Setup) -> Path:
    return write_wrist_dataset(setup.new_folder(), patients=3, sweeps_per_patient=1).parent


@cache
def _bundle(setup: Setup, recipe: str) -> Path:
    return copy_bundle("bone_segmentation", setup.new_folder())


@cache
def write_sweep(setup: Setup, size: str) -> Path:
    """One JPEG DICOM."""
    file, phantom = setup.new_folder() / "sweep.dcm", simulate_wrist(7, frames=FRAMES[size])
    write_dicom(file, phantom.clip, region=phantom.region, patient="wrist", site="linear", quality=90)
    return file


def train_steps(
    setup: Setup, stage: str, recipe: str, *, batch: int, warm_up: int, steps: int, **settings: object
) -> Measure:
    """The time for `steps` of `pretrain` or `train` from random weights, which leave their model behind."""
    overlay = {
        "+train#handlers": [step_watch(warm_up, steps)],
        f"recipes#{recipe}#epoch_size": batch * (warm_up + steps),
    }
    settings |= {"recipe": recipe, "init": "random", "epochs": 1, "batch_size": batch}
    bundle = _bundle(setup, recipe)
    return timed(run_stage(setup, bundle, stage, overlay, dataset_dir=_labelled(setup), **settings))


@torch.no_grad()
def warm(evaluator: SupervisedEvaluator, size: list[int]) -> None:
    """One blank batch, so that no file pays for the first use of the kernels and of the memory."""
    with torch.autocast("cuda", enabled=evaluator.amp):
        evaluator.inferer(torch.zeros(evaluator.inferer.batch_size, 1, *size), evaluator.network)


def segment(setup: Setup, recipe: str, data: Path) -> Measure:
    """From files to masks and pictures, with the recipe's defaults and the model already loaded."""
    bundle = _bundle(setup, recipe)
    if not (bundle / "models/model.pt").exists():
        train_steps(setup, "train", recipe, batch=2, warm_up=1, steps=60 if recipe == "fast" else 1)
    warm_up = {"_target_": f"{__name__}.warm", "evaluator": "@evaluator", "size": "$@model.card.input_size"}
    steps = ["@record", KEEP_MEMORY, warm_up, "$@watch.start()", "$@evaluator.run()", "$@watch.stop()"]
    overlay = {"watch": STOPWATCH, "run": [*steps, "$@masks.finish()", "$@record.raise_failures()"]}
    return timed(run_stage(setup, bundle, "inference", overlay, dataset_dir=data))
