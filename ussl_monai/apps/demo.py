"""All four stages of each bundle, on its phantom."""

import json
import shlex
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ussl_monai.apps.bundles import claim_folder, copy_bundle
from ussl_monai.apps.running import as_command, run_config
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
    claim_folder(output, _MARKER)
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
    config = folder / "bundle" / "configs" / f"{stage}.json"
    settings["output_dir"] = folder / stage
    print(f"\n$ {as_command(config, settings)}", flush=True)
    run_config(config, settings)
