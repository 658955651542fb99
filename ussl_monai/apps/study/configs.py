"""What a bundle's configs accept."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from monai.bundle import ConfigParser

from ussl_monai.apps.study.plan import STAGES
from ussl_monai.apps.study.shipped import suggest
from ussl_monai.engines.workflow import END_OF_SETTINGS
from ussl_monai.io import InputError
from ussl_monai.io.errors import reading

_MISSING = object()
# What a study sets itself, and how to influence it.
_MANAGED = {
    "dataset_dir": "Use the plan's own key, or --dataset_dir",
    "manifest": "Use the plan's own key, or --manifest",
    "seed": "Use the plan's seeds, or --seeds",
    "split": "Use the plan's own key, or --split",
    "output_dir": "Use --output",
    **dict.fromkeys(["bundle_root", "models_dir", "site_dir", "weights", "reserve", "run"], "Leave it out"),
}


@dataclass(frozen=True)
class Configs:
    """Each stage's config, unevaluated."""

    bundle: Path
    raw: dict[str, dict[str, Any]]

    @classmethod
    def read(cls, bundle: Path) -> Self:
        raw = {}
        for stage in STAGES:
            with reading(file := bundle / "configs" / f"{stage}.json"):
                raw[stage] = ConfigParser.load_config_file(file)
        return cls(bundle, raw)

    def file(self, stage: str) -> Path:
        return self.bundle / "configs" / f"{stage}.json"

    def settings(self, stage: str) -> list[str]:
        return list(itertools.takewhile(END_OF_SETTINGS.__ne__, self.raw[stage]))

    def default(self, stage: str, name: str) -> Any:
        """`name` may lead into the config, as `extraction#keep` does."""
        node: Any = self.raw[stage]
        for part in name.split("#"):
            if isinstance(node, list):
                node = {str(index): item for index, item in enumerate(node)}
            node = node.get(part, _MISSING) if isinstance(node, dict) else _MISSING
        return node

    def route(self, key: str) -> tuple[str, list[str]]:
        """The name in `NAME` or `STAGE.NAME`, and the stages that it is for."""
        prefix, _, name = key.replace("::", "#").rpartition(".")
        if prefix and prefix not in STAGES:
            raise InputError(f"In '{key}', '{prefix}' is not a stage. {suggest(prefix, STAGES)}")
        if name in _MANAGED:
            raise InputError(f"A study sets {name} itself. {_MANAGED[name]}.")
        if prefix and name in ("init", "method", "cache_dir"):
            raise InputError(f"{name} belongs to a whole arm. Write {name}, not {key}.")
        among, (parent, _, last) = [prefix] if prefix else list(STAGES), name.rpartition("#")
        stages = [stage for stage in among if self.default(stage, name) is not _MISSING]
        # A component may take arguments that the config leaves out. Building it checks them.
        stages = stages or [s for s in among if self.default(s, f"{parent}#_target_") is not _MISSING]
        if not stages:
            nodes = [self.default(stage, parent) for stage in among]
            known = [inner for node in nodes if isinstance(node, dict) for inner in node]
            known = known or [n for stage in among for n in self.settings(stage) if n not in _MANAGED]
            raise InputError(f"{self.bundle.name} has no setting '{key}'. {suggest(last, known)}")
        return name, stages
