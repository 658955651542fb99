"""All four stages of each bundle, on its phantom."""

import json
import logging
import shlex
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import monai.bundle

from ussl_monai.apps.bundles import copy_bundle, require_empty
from ussl_monai.io import InputError
from ussl_monai.phantom import write_lung_dataset, write_wrist_dataset

_MARKER = ".ussl-demo"


@dataclass(frozen=True)
class Demo:
    """`patients` are labelled, and a seventh as many more are not. `headline` is filled from the metrics."""

    bundle: str
    write_phantom: Callable[..., Path]
    patients: int
    pretrain: dict[str, Any]
    train: dict[str, Any]
    headline: str


DEMOS = (
    Demo("lung_sliding", write_lung_dataset, 210, {}, {}, "test AUC {auc:.3f} by clip"),
    Demo(
        "bone_segmentation",
        write_wrist_dataset,
        42,
        {"epochs": 2},
        {"epochs": 5},
        "test Dice {dice:.3f}; false positives in {empty_images[false_positives]} "
        "of {empty_images[images]} frames with no bone",
    ),
)


def run_demo(
    output: Path, *, init: str = "imagenet", only: str | None = None, demos: Sequence[Demo] = DEMOS
) -> None:
    chosen = [demo for demo in demos if only in (None, demo.bundle)]
    if not chosen:
        raise InputError(f"--bundle is '{only}'. Choose {' or '.join(demo.bundle for demo in demos)}.")
    if init not in ("imagenet", "random") and only is None:
        raise InputError("Each bundle has its own network. Give --bundle with a weights file.")
    if not (output / _MARKER).exists():
        require_empty(output)
        output.mkdir(parents=True, exist_ok=True)
        (output / _MARKER).touch()
    summaries = [_run_bundle(demo, output / demo.bundle, init) for demo in chosen]
    print("\nPhantom results, with no clinical meaning:", *summaries, sep="\n")
    print(f"\nCurves: tensorboard --logdir {shlex.quote(str(output))}")


def _run_bundle(demo: Demo, folder: Path, init: str) -> str:
    started = time.monotonic()
    if not (folder / "bundle").exists():
        copy_bundle(demo.bundle, folder / "bundle")
    phantom, new_clips = folder / "phantom", folder / "new_clips"
    demo.write_phantom(phantom, patients=demo.patients, unlabelled_patients=demo.patients // 7)
    demo.write_phantom(new_clips, patients=3, seed=1)

    _run_stage(folder, "pretrain", dataset_dir=phantom, recipe="fast", init=init, **demo.pretrain)
    _run_stage(folder, "train", dataset_dir=phantom, recipe="fast", **demo.train)
    _run_stage(folder, "evaluate", dataset_dir=phantom)
    _run_stage(folder, "inference", dataset_dir=new_clips)

    metrics = folder / "evaluate" / "metrics.json"
    headline = demo.headline.format(**json.loads(metrics.read_text(encoding="utf-8")))
    return (
        f"\n{demo.bundle}, in {time.monotonic() - started:.0f} s: {headline}\n"
        f"  Scores       {metrics}\n"
        f"  Predictions  {folder / 'inference' / 'predictions.csv'}\n"
        f"  Pictures     {folder / 'inference' / 'pictures'}\n"
        f"  Bundle       {folder / 'bundle'}"
    )


def _run_stage(folder: Path, stage: str, **settings: object) -> None:
    """Runs in this process, which saves importing MONAI each time, and shows the same as a command."""
    config = folder / "bundle" / "configs" / f"{stage}.json"
    given: dict[str, Any] = {"config_file": config, **settings, "output_dir": folder / stage}
    flags = shlex.join(part for name, value in given.items() for part in (f"--{name}", str(value)))
    print(f"\n$ python -m monai.bundle run {flags}", flush=True)
    # MONAI would repeat the command, and warn about running a config that is the package's own.
    for name in ("monai.bundle.scripts", "monai.bundle.workflows"):
        logging.getLogger(name).setLevel(logging.WARNING)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "parsing config_file")
        monai.bundle.run(**given | {name: str(v) for name, v in given.items() if isinstance(v, Path)})
