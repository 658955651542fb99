"""What evaluation is in both bundles."""

import logging
from collections.abc import Mapping
from dataclasses import replace

from torch import nn

from ussl_monai.data import Case, Exposure, Splits
from ussl_monai.data.describe import describe
from ussl_monai.engines.device import place
from ussl_monai.io import InputError
from ussl_monai.networks import StoredModel

logger = logging.getLogger(__name__)


def load_trained(network: nn.Module, model: StoredModel, preprocessing: object, device: str) -> nn.Module:
    model.load_into(network)
    if describe(preprocessing) != model.card.preprocessing:
        logger.warning(
            "This run's preprocessing is not what the model was trained with, which %s lists.",
            model.file.with_suffix(".json"),
        )
    return place(network, device).eval()


def held_out_cases(splits: Splits, split: str, exposure: Exposure) -> list[Case]:
    """The cases of `split`. Those with no label are marked to skip, as are, of `all`, those already met."""
    if split != "all":
        exposure.refuse_leaks(splits, [split])
        if strangers := sum(case.split is None and case.label is not None for case in splits.cases):
            logger.warning(
                "%d labelled clips are in no split, and are left out. --split all scores them.", strangers
            )
    cases = splits.of(split)
    reasons = {case: "no label" for case in cases if case.label is None}
    reasons |= dict.fromkeys(exposure.seen(splits, split), "the model was trained or chosen on this patient")
    if len(reasons) == len(cases):
        advice = "Give --split test" if split == "all" else "For an outside data set, give --split all"
        raise InputError(f"Split '{split}' has no labelled clip that is new to the model. {advice}.")
    return [replace(case, skip=reasons.get(case)) for case in cases]


def log_scores(task: str, levels: Mapping[str, Mapping[str, float | None]], *, phantom: bool) -> None:
    logger.info("Task: %s%s", task, " (phantom result: the model was trained on phantoms)" * phantom)
    for level, scores in levels.items():
        shown = (f"{name} {'n/a' if value is None else round(value, 3)}" for name, value in scores.items())
        logger.info("%s: %s", level.replace("_", " ").capitalize(), ", ".join(shown))
