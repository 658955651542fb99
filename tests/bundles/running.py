"""Running a bundle's stages, and reading what they write."""

import csv
import json
import subprocess
import sys

import monai.bundle
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

TINY = {"epochs": 2, "mmode_size": [32, 32], "batch_size": 16}


def cli(bundle, stage, *, cwd=None, env=None, **settings):
    flags = [part for name, value in settings.items() for part in (f"--{name}", str(value))]
    command = [sys.executable, "-m", "monai.bundle", "run", "--config_file", bundle / f"configs/{stage}.json"]
    return subprocess.run([*command, *flags], cwd=cwd, env=env, capture_output=True, text=True)


def run(bundle, stage, **settings):
    """The function behind the command line, without its seconds of start-up. Returns the new run's folder."""
    before = set(bundle.glob("runs/*"))
    settings = {name: str(value) if hasattr(value, "parts") else value for name, value in settings.items()}
    monai.bundle.run(config_file=str(bundle / f"configs/{stage}.json"), **settings)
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
