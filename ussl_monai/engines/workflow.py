"""What MONAI knows of the running config and does not tell it: where it lies, who runs it, and with what.

MONAI offers a config no handle on its own workflow, so this module finds it on the call stack.
No other module leans on MONAI's internals.
"""

import inspect
import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any

from monai.bundle import ConfigParser, ConfigWorkflow
from monai.bundle.reference_resolver import ReferenceResolver
from monai.fl.client import MonaiAlgo
from monai.utils import ensure_tuple

# A config's settings are the keys that come before this one.
END_OF_SETTINGS = "imports"
_NEED_DATA = ("train::trainer", "train::dataset", "dataset", "evaluator")


def _frames() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        yield frame


def _caller[Owner](kind: type[Owner]) -> Owner | None:
    return next((own for frame in _frames() if isinstance(own := frame.f_locals.get("self"), kind)), None)


def _workflow() -> ConfigWorkflow | None:
    return _caller(ConfigWorkflow)


def _tool_variable(*names: str) -> Any:
    """Of the calling function of `monai.bundle`, such as `load` or `ckpt_export`."""
    tools = (frame for frame in _frames() if frame.f_globals.get("__name__") == "monai.bundle.scripts")
    return next((value for frame in tools for name in names if (value := frame.f_locals.get(name))), None)


def federated_client() -> MonaiAlgo | None:
    return _caller(MonaiAlgo)


def is_federated() -> bool:
    return federated_client() is not None


def find_bundle_root() -> str:
    """The folder above the running config's. Under your own `ConfigParser`, the working one, as in MONAI."""
    if workflow := _workflow():
        return str(workflow.config_root_path.resolve().parent)
    if files := _tool_variable("config_file_"):
        return str(Path(ensure_tuple(files)[0]).parent.resolve().parent)
    return str(Path.cwd())


def named_weights() -> str | None:
    """The file that a MONAI tool is about to copy into `network_def`, which must be built to fit it."""
    file = _tool_variable("full_path", "ckpt_file_")
    return file and str(Path(file).absolute())


def check_without_data() -> None:
    """`check_properties` builds each part to see that it is there. With no data, spare those that need it."""
    workflow = _workflow()
    if workflow and workflow.parser.get("dataset_dir") is None:
        workflow.check_properties = partial(_check_properties, workflow)  # type: ignore[method-assign]


def _check_properties(workflow: ConfigWorkflow) -> list[str] | None:
    parser = workflow.parser
    spared = [key for key in _NEED_DATA if key in parser and parser.get("dataset_dir") is None]
    parser.ref_resolver.resolved_content.update(dict.fromkeys(spared))
    try:
        return ConfigWorkflow.check_properties(workflow)
    finally:
        for key in spared:
            parser.ref_resolver.remove_resolved_content(key)


def raw_config() -> dict[str, Any]:
    """The running config with the user's overrides, nothing evaluated."""
    workflow = _workflow()
    return dict(workflow.parser[""]) if workflow else {}


def setting_names() -> list[str]:
    keys = list(raw_config())
    return [key for key in keys[: keys.index(END_OF_SETTINGS)] if key != "_meta_"] if keys else []


def setting(name: str) -> Any:
    """Its resolved value. The command line hands over `true` and `false` as text."""
    workflow = _workflow()
    value = workflow.parser.get_parsed_content(name) if workflow else None
    is_switch = isinstance(value, str) and value.lower() in ("true", "false") and not name.endswith("_dir")
    return str(value).lower() == "true" if is_switch else value


def unknown_recipe_keys(stage: str) -> dict[str, list[str]]:
    """Keys that overrides added to a recipe and that nothing reads, each with the recipe's own."""
    workflow = _workflow()
    if workflow is None or not (file := workflow.config_root_path / f"{stage}.json").is_file():
        return {}
    config, shipped = raw_config(), ConfigParser.load_config_file(file).get("recipes", {})
    text = json.dumps(config, default=str)
    return {
        f"recipes#{name}#{key}": [f"recipes#{name}#{own}" for own in recipe]
        for name, recipe in shipped.items()
        for key in config["recipes"].get(name, ())
        if key not in recipe and f"['{key}']" not in text
    }


def unused_keys(stage: str) -> list[str]:
    """Keys that the bundle's config for `stage` lacks and that nothing refers to."""
    workflow = _workflow()
    if workflow is None or not (file := workflow.config_root_path / f"{stage}.json").is_file():
        return []
    config = raw_config()
    referred = set(re.findall(rf"{ReferenceResolver.ref}(\w+)", json.dumps(config, default=str)))
    known = {
        "_meta_",
        workflow.init_id,
        workflow.run_id,
        workflow.final_id,
        *ConfigParser.load_config_file(file),
    }
    return [key for key in config if key not in known | referred]
