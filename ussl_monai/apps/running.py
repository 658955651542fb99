"""Running a bundle's config in this process, which saves importing MONAI each time."""

import logging
import shlex
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from monai.bundle import create_workflow


def run_config(config: Path, settings: Mapping[str, object]) -> list[Any]:
    """What `python -m monai.bundle run` does. Returns the value of each step in the config's `run`."""
    # MONAI would repeat the command, and warn about running a config that is the package's own.
    for name in ("monai.bundle.scripts", "monai.bundle.workflows"):
        logging.getLogger(name).setLevel(logging.WARNING)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "parsing config_file")
        workflow = create_workflow(config_file=str(config), **_overrides(settings))
        results = workflow.run()
        workflow.finalize()
    return results


def as_command(config: Path, settings: Mapping[str, object]) -> str:
    given = {"config_file": config, **_overrides(settings)}
    flags = shlex.join(part for name, value in given.items() for part in (f"--{name}", str(value)))
    return f"python -m monai.bundle run {flags}"


def _overrides(settings: Mapping[str, object]) -> dict[str, Any]:
    """MONAI drops an override whose value is None."""
    return {
        name: "$None" if value is None else str(value) if isinstance(value, Path) else value
        for name, value in settings.items()
    }
