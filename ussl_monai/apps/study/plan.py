"""A plan file, with the command line's changes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ussl_monai.apps.bundles import BUNDLES, bundle_names
from ussl_monai.apps.study.shipped import load_plan, suggest
from ussl_monai.io import InputError

STAGES = ("pretrain", "train", "evaluate")
_PATH_SETTINGS = ("init", "label_descriptions", "cache_dir")
_NAMED_STARTS = ("imagenet", "random", "pretrained", "model")


def _is(*kinds: type) -> Callable[[Any], bool]:
    return lambda value: type(value) in kinds


def _list_of(kind: type) -> Callable[[Any], bool]:
    return lambda value: type(value) is list and bool(value) and all(map(_is(kind), value))


def _seeds(value: Any) -> bool:
    if _list_of(int)(value):
        return min(value) >= 0 and len(set(value)) == len(value)
    return type(value) is int and value >= 1


def _table(value: Any) -> bool:
    named = type(value) is dict and set(value) <= {"rows", "columns", "show"}
    return named and all(map(_list_of(str), value.values()))


_KEYS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "title": (_is(str), "text"),
    "bundle": (_is(str), "a bundle's name or folder"),
    "dataset_dir": (_is(str), "a folder"),
    "manifest": (_is(str), "a file"),
    "outside": (lambda value: value == "required" or _list_of(str)(value), "a list of folders or manifests"),
    "settings": (_is(dict), "settings and their values, such as {recipe: fast}"),
    "arms": (_list_of(dict), "a list of grids, such as [{method: [none, default]}]"),
    "seeds": (_seeds, "a count such as 3, or a list of different seeds such as [0, 4]"),
    "folds": (lambda value: type(value) is int and value >= 1, "a whole number; 1 is a single split"),
    "split": (("test", "val").__contains__, "test or val"),
    "share_pretraining": (_is(bool), "true or false"),
    "margin": (lambda value: type(value) in (int, float) and 0 <= value < 1, "a score from 0 up to 1"),
    "table": (_table, "lists of names under rows, columns and show"),
}


@dataclass(frozen=True)
class Plan:
    """`docs/studies.md` describes each field.

    Attributes:
        own_bundle: Whether `bundle` is the user's, with patient splits to respect.
        overrides: The command line's settings, which win over those of `settings` and `grids`.
    """

    title: str
    bundle: Path
    own_bundle: bool
    dataset_dir: Path
    manifest: Path | None
    outside: tuple[Path, ...]
    settings: dict[str, Any]
    grids: tuple[dict[str, Any], ...]
    overrides: dict[str, Any]
    seeds: tuple[int, ...]
    folds: int
    split: str
    share_pretraining: bool
    margin: float
    table: dict[str, list[str]]


def read_plan(file: Path, options: Mapping[str, Any], overrides: Mapping[str, Any]) -> Plan:
    """`options` replace the plan's own keys. Paths start at the plan, or for those at the working folder."""
    written = load_plan(file)
    if not isinstance(written, dict):
        raise InputError(f"{file} is not a plan. For an example, run: ussl study lung_quick --show")
    plan = {key: value for part in (written, options) for key, value in part.items() if value is not None}
    for key, value in plan.items():
        if key not in _KEYS:
            raise InputError(
                f"{file}: a plan has no key '{key}'. {suggest(key, _KEYS)} "
                "A bundle's settings go under settings or arms."
            )
        if not _KEYS[key][0](value):
            raise InputError(f"{file}: {key} is '{value}', and must be {_KEYS[key][1]}.")
    for key in ("bundle", "arms", "dataset_dir"):
        if key not in plan:
            raise InputError(f"{file} has no {key}. Add it" + f", or give --{key}" * (key != "arms") + ".")
    if plan.get("outside") == "required":
        raise InputError(f"{file.stem} scores other sites' data. Name each folder with --outside.")
    if plan.get("folds", 1) > 1 and plan.get("split") == "val":
        raise InputError("One fold's validation patients are another's test patients. Tune without --folds.")
    if options.get("dataset_dir") and not options.get("manifest"):
        plan.pop("manifest", None)

    def path(key: str, text: str) -> Path:
        return _from(Path.cwd() if options.get(key) else file.parent, text)

    own, seeds = plan["bundle"] not in bundle_names(), plan.get("seeds", 1)
    bundle = path("bundle", plan["bundle"]) if own else BUNDLES / plan["bundle"]
    if not all((bundle / "configs" / f"{stage}.json").is_file() for stage in STAGES):
        raise InputError(f"{bundle} is not a bundle's folder. {suggest(plan['bundle'], bundle_names())}")
    return Plan(
        title=plan.get("title", file.stem),
        bundle=bundle,
        own_bundle=own,
        dataset_dir=path("dataset_dir", plan["dataset_dir"]),
        manifest=path("manifest", plan["manifest"]) if "manifest" in plan else None,
        outside=tuple(dict.fromkeys(path("outside", text) for text in plan.get("outside", ()))),
        settings=_settings(plan.get("settings", {}), file.parent),
        grids=tuple(_settings(grid, file.parent) for grid in plan["arms"]),
        overrides=_settings(overrides, Path.cwd()),
        seeds=tuple(range(seeds) if isinstance(seeds, int) else seeds),
        folds=plan.get("folds", 1),
        split=plan.get("split", "test"),
        share_pretraining=plan.get("share_pretraining", False),
        margin=plan.get("margin", 0.01),
        table=plan.get("table", {}),
    )


def _from(base: Path, text: str) -> Path:
    return (base / Path(text).expanduser()).resolve()


def _settings(written: Mapping[Any, Any], base: Path) -> dict[str, Any]:
    """With `train: {epochs: 5}` as `train.epochs`, and with full paths."""

    def located(value: Any) -> Any:
        if isinstance(value, list):
            return [located(item) for item in value]
        return str(_from(base, value)) if isinstance(value, str) and value not in _NAMED_STARTS else value

    flat: dict[str, Any] = {}
    for key, value in written.items():
        nested = key in STAGES and isinstance(value, dict)
        flat |= {f"{key}.{name}": item for name, item in value.items()} if nested else {str(key): value}
    return {k: located(v) if k.rpartition(".")[2] in _PATH_SETTINGS else v for k, v in flat.items()}
