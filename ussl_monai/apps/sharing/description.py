"""What a pack says of its model: MONAI's metadata, and the model card."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2

from ussl_monai import __version__
from ussl_monai.data import MaskTask, Task
from ussl_monai.engines.scorecard import Scorecard, Scores
from ussl_monai.networks import ModelCard, StoredModel
from ussl_monai.networks.tensors import load_tensors
from ussl_monai.reports.page import number
from ussl_monai.reports.tables import describe_task

Evaluations = Sequence[tuple[Scorecard, Scores | None]]


def task_of(card: ModelCard) -> str:
    return describe_task(card.task.name if card.task else "pretraining only", phantom=card.phantom)


def output_channels(task: Task | MaskTask) -> list[str]:
    if isinstance(task, Task):
        return [task.name]
    return ["background", *task.names] if task.channels > 1 else task.names


def describe_metadata(general: Mapping[str, Any], model: StoredModel, evaluations: Evaluations) -> dict:
    """`general` is the untrained bundle's."""
    card, version = model.card, f"{general['version']}+{model.digest[:8]}"
    image, pred = (dict(*general["network_data_format"][way].values()) for way in ("inputs", "outputs"))
    image["spatial_shape"] = card.input_size
    pred["spatial_shape"] = card.input_size if pred["spatial_shape"] else []
    tests = [scores.values for own, scores in evaluations if scores and own.split == "test"]
    filled = {
        "version": version,
        "changelog": {version: f"Weights with the SHA-256 {model.digest}", **general["changelog"]},
        "description": f"{general['name']}, with trained weights. docs/README.md is their model card.",
        "task": _as_plain_value(task_of(card)),
        "eval_metrics": {name: v for values in tests[:1] for name, v in values.items() if v is not None},
        "network_data_format": {"inputs": {"image": image}, "outputs": {"pred": pred}},
    }
    if card.task:
        # MONAI Label's stock app names its segments after them.
        channels = [_as_plain_value(name) for name in output_channels(card.task)]
        pred |= {"num_channels": len(channels), "channel_def": dict(enumerate(channels))}
        classes = (
            enumerate(card.task.class_names)
            if isinstance(card.task, Task)
            else zip([0, *card.task.values], ["background", *card.task.names], strict=True)
        )
        filled["label_classes"] = ", ".join(f"{value} is {name}" for value, name in classes)
        filled["pred_classes"] = f"One logit each of: {', '.join(channels)}"
    return {**general, **filled}


def _as_plain_value(text: str) -> str:
    """MONAI would take a leading mark for an expression, a reference or a macro."""
    return text.lstrip("$@%")


def format_counts(scores: Scores | None) -> list[str]:
    """Patients, examples and files that were not scored."""
    if scores is None or scores.examples is None:
        return ["withheld"] * 3
    return [str(scores.patients or "unknown"), str(scores.examples), str(scores.unscored)]


def format_score(scores: Scores, name: str) -> str:
    value, ends = scores.values[name], scores.intervals[name]
    return number(value) + (f" ({number(ends[0])} to {number(ends[1])})" if ends else "")


def write_model_card(
    metadata: Mapping[str, Any], models: Sequence[StoredModel], evaluations: Evaluations, least: int
) -> str:
    """Markdown, of the first of `models`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"text": _as_text, "number": number}
    card = models[0].card
    is_cut = card.task and len(output_channels(card.task)) == 1
    return environment.get_template("model_card.md").render(
        metadata=metadata,
        models=models,
        card=card,
        task=task_of(card),
        threshold=float(load_tensors(models[0].file, "Copy it again")["threshold"]) if is_cut else None,
        evaluations=evaluations,
        least=least,
        sizes=format_counts,
        score=format_score,
        version=__version__,
    )


def _as_text(value: object) -> str:
    return re.sub(r"[\\`*\[\]<>|&]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(str(value).split()))
