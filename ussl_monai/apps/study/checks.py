"""Trying each arm's settings on the real configs, short of any training."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from ussl_monai.apps.running import run_config
from ussl_monai.apps.study.arms import Arm
from ussl_monai.apps.study.configs import Configs
from ussl_monai.engines import flag
from ussl_monai.io import InputError
from ussl_monai.io.digest import digest
from ussl_monai.io.errors import causes

Resolved = dict[str, dict[str, Any]]
"""An arm's settings by stage, with what the config and the recipe supply."""

_BUILT = ("@loss", "@train#augment", "@preprocessing", "@optimizer")
# Training takes these from its starting weights.
_INHERITED = ("mmode_size", "segment_s", "image_size", "architecture")


@contextmanager
def hushed(level: int) -> Iterator[None]:
    logging.disable(level)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def probe(configs: Configs, stage: str, settings: Mapping[str, object], steps: Sequence[object]) -> list[Any]:
    """The values of some parts of a config."""
    try:
        return run_config(configs.file(stage), {**settings, "output_dir": "unused", "run": list(steps)})
    except Exception as error:
        # Nothing has run but the building of what the user described.
        *_, root = chain = list(causes(error))
        known = next((cause for cause in chain if isinstance(cause, InputError)), None)
        raise known or InputError(f"{stage}.json cannot be built with these settings: {root}") from None


def check_arms(
    arms: Sequence[Arm], configs: Configs, data: Mapping[str, object], *, download: bool
) -> dict[Arm, Resolved]:
    """The arms, with `default` methods named. Without `download`, ImageNet's weights are not fetched."""
    tried: dict[str, dict[str, Any]] = {}
    checked: dict[Arm, Resolved] = {}
    for arm in arms:
        resolved = {}
        for stage, own in arm.stages.items():
            settings = {**data, **own} | ({} if stage == "evaluate" else {"init": arm.init})
            if (key := digest(stage, settings)) not in tried:
                tried[key] = _check_stage(configs, stage, settings, download=download)
            resolved[stage] = tried[key]
        if arm.pretrain is not None:
            _refuse_unlike_baseline(resolved)
            arm = replace(arm, pretrain=arm.pretrain | {"method": resolved["pretrain"]["method"]})
        checked.setdefault(arm, resolved)
    return checked


def _check_stage(configs: Configs, stage: str, settings: dict[str, Any], *, download: bool) -> dict[str, Any]:
    raw = configs.raw[stage]
    for name, value in settings.items():
        if isinstance(raw.get(name), bool):
            flag(name, value)
    steps: list[object] = [{"_target_": "ussl_monai.engines.preflight.check_settings", "stage": stage}]
    if stage == "evaluate":
        # There is no model yet to take a default from.
        settings = {name: None for name in configs.settings(stage) if "@model" in str(raw[name])} | settings
    else:
        steps += ["@architecture" if "architecture" in raw else "$None", *_BUILT]
        if not download and settings["init"] == "imagenet":
            settings = settings | {"start": {"_target_": "ussl_monai.networks.Start", "origin": "imagenet"}}
            steps[-1] = "@network_def"
    with hushed(logging.WARNING):
        resolved, *built = probe(configs, stage, settings, steps)
    return resolved | {"architecture": built[0] if built else None}


def _refuse_unlike_baseline(resolved: Resolved) -> None:
    for name in _INHERITED:
        if resolved["pretrain"].get(name) != resolved["train"].get(name):
            raise InputError(
                f"Pretraining would give an arm another {name} than its baseline has. "
                "Give both stages the same recipe and sizes."
            )
