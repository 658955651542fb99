"""All four stages of the lung bundle, on a phantom."""

import json
import logging
import shlex
import time
import warnings
from pathlib import Path

import monai.bundle

from ussl_monai.apps.bundles import copy_bundle, require_empty
from ussl_monai.phantom import write_lung_dataset

_MARKER = ".ussl-demo"


def run_demo(output: Path, *, init: str = "imagenet", patients: int = 210, epochs: int | None = None) -> None:
    """`patients` are labelled; a seventh as many more are not. `epochs` overrides the fast recipe's."""
    started = time.monotonic()
    if not (output / _MARKER).exists():
        require_empty(output)
        copy_bundle("lung_sliding", output / "lung_sliding")
        (output / _MARKER).touch()
    phantom, new_clips, results = output / "phantom", output / "new_clips", output / "results"
    write_lung_dataset(phantom, patients=patients, unlabelled_patients=patients // 7)
    write_lung_dataset(new_clips, patients=3, seed=1)

    recipe = {"recipe": "fast"} | ({"epochs": epochs} if epochs else {})
    _run(output, "pretrain", dataset_dir=phantom, init=init, **recipe)
    _run(output, "train", dataset_dir=phantom, **recipe)
    _run(output, "evaluate", dataset_dir=phantom)
    _run(output, "inference", dataset_dir=new_clips)

    metrics = json.loads((results / "evaluate" / "metrics.json").read_text(encoding="utf-8"))
    print(
        f"\nDone in {time.monotonic() - started:.0f} s. Phantom result, with no clinical meaning: "
        f"test AUC {metrics['auc']:.3f} by clip.\n"
        f"  Scores       {results / 'evaluate' / 'metrics.json'}\n"
        f"  Predictions  {results / 'inference' / 'predictions.csv'}\n"
        f"  Pictures     {results / 'inference' / 'pictures'}\n"
        f"  Bundle       {output / 'lung_sliding'}\n"
        f"  Curves       tensorboard --logdir {shlex.quote(str(results))}"
    )


def _run(output: Path, stage: str, **settings: object) -> None:
    """Runs in this process, which saves importing MONAI four times, and shows the same as a command."""
    config = output / "lung_sliding" / "configs" / f"{stage}.json"
    given = {"config_file": config, **settings, "output_dir": output / "results" / stage}
    flags = shlex.join(part for name, value in given.items() for part in (f"--{name}", str(value)))
    print(f"\n$ python -m monai.bundle run {flags}", flush=True)
    # MONAI would repeat the command, and warn about running a config that is the package's own.
    for name in ("monai.bundle.scripts", "monai.bundle.workflows"):
        logging.getLogger(name).setLevel(logging.WARNING)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "parsing config_file")
        monai.bundle.run(**{name: str(v) if isinstance(v, Path) else v for name, v in given.items()})  # type: ignore[arg-type]
