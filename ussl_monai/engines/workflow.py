"""What MONAI knows of the running config and does not tell it: where it lies, and what the user gave.

MONAI offers a config no handle on its own workflow, so this module finds it on the call stack.
No other module leans on MONAI's internals.
"""

import inspect
import json
import re
from pathlib import Path
from typing import Any

from monai.bundle import ConfigParser, ConfigWorkflow
from monai.bundle.reference_resolver import ReferenceResolver

# A config's settings are the keys that come before this one.
END_OF_SETTINGS = "imports"


def _workflow() -> ConfigWorkflow | None:
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if isinstance(owner := frame.f_locals.get("self"), ConfigWorkflow):
            return owner
    return None


def find_bundle_root() -> str:
    """The folder above the running config's. Under a bare parser, the working one, as in MONAI."""
    workflow = _workflow()
    return str(workflow.config_root_path.resolve().parent if workflow else Path.cwd())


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
