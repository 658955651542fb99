"""A plan's grids become arms: the ways of making a model that are compared."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ussl_monai.apps.study.configs import Configs
from ussl_monai.apps.study.plan import STAGES, Plan
from ussl_monai.io import InputError
from ussl_monai.io.digest import digest

NO_PRETRAINING, DEFAULT_METHOD = "none", "default"
# Scores under different values of these do not measure one thing.
_SAME_FOR_ALL = (
    *("label_column", "positive_label", "labels", "separate_classes", "label_descriptions"),
    *("empty_is_background", "patient_from", "skip_unreadable", "cache_dir"),
)


@dataclass(frozen=True)
class Arm:
    """Each stage's settings where they differ from the config's. A baseline's `pretrain` is None.

    Attributes:
        init: Where the first stage starts: `imagenet`, `random` or a file.
    """

    init: str
    pretrain: dict[str, Any] | None
    train: dict[str, Any]
    evaluate: dict[str, Any]
    name: str | None = field(default=None, compare=False)

    def __hash__(self) -> int:
        return hash(digest(self.init, sorted(self.train)))

    @property
    def stages(self) -> dict[str, dict[str, Any]]:
        return {stage: getattr(self, stage) for stage in STAGES if getattr(self, stage) is not None}

    @property
    def baseline(self) -> Arm:
        """The same in everything but pretraining."""
        return Arm(self.init, None, self.train, self.evaluate)


def expand(plan: Plan, configs: Configs) -> list[Arm]:
    points = (point for grid in plan.grids for point in _points(grid))
    arms = list(dict.fromkeys(_arm(plan, configs, point) for point in points))
    for name in _SAME_FOR_ALL:
        stages = [stage for stage in STAGES if name in configs.raw[stage]]
        if len({digest(own.get(name)) for arm in arms for s, own in arm.stages.items() if s in stages}) > 1:
            raise InputError(f"{name} must be the same for all arms and stages. Put it under settings.")
    if all(arm.pretrain is None for arm in arms):
        raise InputError("No arm is pretrained, so there is nothing to compare. Add a method, or 'default'.")
    for arm in arms:
        if arm.baseline not in arms:
            shared = {"init": arm.init} | arm.train | arm.evaluate
            raise InputError(
                f"The arm with {', '.join(f'{k} {v}' for k, v in shared.items())} has no baseline. "
                f"Add an arm with those settings and method: {NO_PRETRAINING}."
            )
    return arms


def _points(grid: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    axes = {key: value if isinstance(value, list) else [value] for key, value in grid.items()}
    if empty := [key for key, values in axes.items() if not values]:
        raise InputError(f"In arms, {empty[0]} is an empty list. Give it values, or leave it out.")
    return (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))


def _arm(plan: Plan, configs: Configs, point: dict[str, Any]) -> Arm:
    name = point.pop("name", None)
    given = _route(configs, [plan.settings, point, plan.overrides])
    # An override of the method changes the pretrained arms, and leaves them their baselines.
    method = given["pretrain"].pop("method", DEFAULT_METHOD)
    supervised = NO_PRETRAINING in (str(method).lower(), str(point.get("method", "")).lower())
    if method != DEFAULT_METHOD:
        given["pretrain"]["method"] = method
    given["pretrain"].pop("init", None)
    init = str(given["train"].pop("init", "imagenet"))
    if init in ("pretrained", "model"):
        init = str(plan.bundle / "models" / f"{init}.pt")
    # So that writing a default out, or leaving it out, makes no other run.
    own = {
        stage: {k: v for k, v in settings.items() if repr(v) != repr(_plain(configs.default(stage, k)))}
        for stage, settings in given.items()
    }
    return Arm(
        init, None if supervised else own["pretrain"], own["train"], own["evaluate"], name and str(name)
    )


def _route(configs: Configs, layers: Sequence[Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """A later layer wins, and within one `train.epochs` wins over `epochs`."""
    given: dict[str, dict[str, Any]] = {stage: {} for stage in STAGES}
    for layer in layers:
        for key in sorted(layer, key=lambda key: "." in key):
            name, stages = configs.route(key)
            for stage in stages:
                given[stage][name] = _plain(layer[key]) if name == "label_fraction" else layer[key]
    return given


def _plain(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value
