"""Running a bundle's stages, and reading what they write."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import monai.bundle
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from ussl_monai.io.errors import short_message

TINY = {"epochs": 2, "mmode_size": [32, 32], "batch_size": 16}
NETWORK = {
    "backbone": "resnet10t.c3_in1k",
    "width": 32,
    "layers": 1,
    "heads": 2,
    "bridge": 16,
    "decoder_channels": [16, 16, 8],
    "grid": [3, 4],
}
SHORT_BONE = {"recipe": "fast", "recipes#fast#epoch_size": 64}
TINY_BONE = SHORT_BONE | {"init": "random", "sizes#fast": NETWORK, "image_size": [48, 64], "epochs": 2}
LOOPBACK = ["--rdzv_backend", "c10d", "--rdzv_endpoint", "127.0.0.1:0", "--local_addr", "127.0.0.1"]


def command(bundle, stage, *, processes=None, **settings):
    """With `processes`, under torchrun and with the overlay."""
    config, launcher = bundle / f"configs/{stage}.json", []
    if processes:
        config = [str(config), str(config.with_name("multi_gpu.yaml"))]
        launcher = ["-m", "torch.distributed.run", *LOOPBACK, "--nproc_per_node", str(processes)]
    flags = [
        part for name, v in ({"config_file": config} | settings).items() for part in (f"--{name}", str(v))
    ]
    return [sys.executable, *launcher, "-m", "monai.bundle", "run", *flags]


def cli(bundle, stage, *, cwd=None, env=None, **settings):
    return subprocess.run(
        command(bundle, stage, **settings), cwd=cwd, env=env, capture_output=True, text=True
    )


def refusal(bundle, stage, **settings):
    """The message of a run that must fail and leave the models alone."""
    before = {file: file.read_bytes() for file in bundle.glob("models/*.*")}
    with pytest.raises(RuntimeError) as caught:
        run(bundle, stage, **settings)
    assert {file: file.read_bytes() for file in bundle.glob("models/*.*")} == before
    return short_message(caught.value)


def run(bundle, stage, **settings):
    """The function behind the command line, without its seconds of start-up. Returns the new run's folder."""
    before = set(bundle.glob("runs/*"))
    settings = {name: str(value) if hasattr(value, "parts") else value for name, value in settings.items()}
    monai.bundle.run(config_file=str(bundle / f"configs/{stage}.json"), **settings)
    if "output_dir" in settings:
        return Path(settings["output_dir"])
    (folder,) = set(bundle.glob("runs/*")) - before
    return folder


def rows(file):
    with file.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def write_rows(file, content):
    with file.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, content[0])
        writer.writeheader()
        writer.writerows(content)
    return file


def read_json(file):
    return json.loads(file.read_text())


def weights(file):
    return torch.load(file, weights_only=True)


def events(folder):
    return EventAccumulator(str(next(folder.glob("tensorboard/*")))).Reload()


def curve(folder, tag):
    return [point.value for point in events(folder).Scalars(tag)]
