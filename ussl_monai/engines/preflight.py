"""Refusing mistakes in the settings, in one short message, before any work starts."""

import argparse
import difflib
import os
from collections.abc import Callable, Mapping
from typing import Any

from monai.utils import set_determinism

from ussl_monai.data.processes import process_count
from ussl_monai.engines import workflow
from ussl_monai.engines.device import usable
from ussl_monai.engines.exits import on_command_line, shorten_exits
from ussl_monai.io import InputError

# Added by MONAI's experiment tracking and federated client.
_HOST_KEYS = {"run_name", "tracking_uri", "experiment_name", "save_execute_config", "is_not_rank0"}
_TEXT = {"dataset_dir", "manifest", "output_dir", "cache_dir", "init", "weights", "patient_from"}
_TEXT |= {"label_column", "positive_label", "label_descriptions"}


def _whole(least: int) -> Callable[[Any], bool]:
    return lambda value: type(value) is int and value >= least


def _number(least: float, most: float = float("inf")) -> Callable[[Any], bool]:
    return lambda value: type(value) in (int, float) and least < value <= most


def _size(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2 and all(map(_whole(32), value))


_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "epochs": (_whole(1), "a whole number, 1 or more"),
    "batch_size": (_whole(1), "a whole number, 1 or more"),
    "seed": (lambda seed: _whole(0)(seed) and seed < 2**32, "a whole number from 0 to 4294967295"),
    "learning_rate": (_number(0), "a number above 0"),
    "segment_s": (_number(0), "a number of seconds above 0"),
    "label_fraction": (_number(0, 1), "a number above 0 and up to 1"),
    "sensitivity": (
        lambda aim: aim is None or _number(0, 1)(aim),
        "a number above 0 and up to 1, such as 0.95",
    ),
    "mmode_size": (_size, "[depth,time] in pixels, each 32 or more"),
    "image_size": (
        lambda size: _size(size) and not any(n % 16 for n in size),
        "[rows,columns], multiples of 16 from 32",
    ),
    "frame_step": (_whole(1), "a whole number, 1 or more"),
    "mask_ratio": (lambda ratio: _number(0, 1)(ratio) and ratio < 1, "a number between 0 and 1"),
    "split": (("test", "val", "all").__contains__, "test, val or all"),
    "device": (usable, "a device that this machine has, such as cpu or cuda:0"),
}


def choose[Option](setting: str, value: object, options: Mapping[str, Option]) -> Option:
    if not isinstance(value, str) or value not in options:
        raise InputError(f"--{setting} is '{value}'. Choose {' or '.join(options)}.")
    return options[value]


def flag(setting: str, value: object) -> bool:
    """The command line hands over `false` as text, which Python takes for true."""
    return choose(setting, str(value).lower(), {"true": True, "false": False})


def check_settings(stage: str) -> dict[str, Any]:
    """The running config's settings, resolved in their order."""
    if int(os.environ.get("WORLD_SIZE", 1)) > process_count():
        raise InputError(
            "Under torchrun, pretraining and training need their overlay: "
            "--config_file \"['BUNDLE/configs/train.json','BUNDLE/configs/multi_gpu.yaml']\". "
            "Other stages run in one process."
        )
    names = workflow.setting_names()
    unknown = {key: names for key in workflow.unused_keys(stage) if key not in _HOST_KEYS}
    for key, known in (unknown | workflow.unknown_recipe_keys(stage)).items():
        close = difflib.get_close_matches(key, known, n=1)
        hint = f"Did you mean --{close[0]}?" if close else f"It has: {', '.join(known)}."
        raise InputError(f"{stage}.json has no setting --{key}. {hint}")
    if on_command_line():
        _check_typed_text()
    settings = {}
    for name in names:
        settings[name] = workflow.setting(name)
        _check(name, settings[name])
    if "augmentation" in settings and settings["batch_size"] < 2:
        raise InputError("--batch_size must be 2 or more: pairs are compared with each other.")
    if settings.get("embedding") and settings["method"] != "mae":
        raise InputError("--embedding belongs to --method mae. Leave one of them out.")
    return settings


def _check(name: str, value: object) -> None:
    if name in _RULES and not _RULES[name][0](value):
        raise InputError(f"--{name} is '{value}', and must be {_RULES[name][1]}.")


def _check_typed_text() -> None:
    """MONAI reads each value as Python if it can, so `2024_01` becomes 202401 and `scans#2` becomes scans."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name in _TEXT:
        parser.add_argument(f"--{name}", nargs="?")
    config = workflow.raw_config()
    for name, typed in vars(parser.parse_known_args()[0]).items():
        value = config.get(name)
        if typed and typed[0] not in "'\"" and str(value) != typed:
            raise InputError(
                f"MONAI reads --{name} {typed} as {value}. Quote it twice: --{name} \"'{typed}'\""
            )
        if value is True and not typed:
            raise InputError(f"--{name} needs a value after it.")


def begin(seed: int) -> None:
    """Seed the run. Under MONAI's command line, also reduce an `InputError`'s traceback to its message."""
    if on_command_line():
        shorten_exits()
    workflow.check_without_data()
    _check("seed", seed)
    set_determinism(seed)
