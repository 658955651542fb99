"""Paper A's blinded review of two lung models' Grad-CAM maps (sections 3.3.5 and 4.5)."""

import logging
import random
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import torch

from ussl_monai.apps.reviewed import ReviewedModel, refuse_unlike
from ussl_monai.data import Case, PreparedClip, Task
from ussl_monai.engines import choose
from ussl_monai.engines.sliding_scores import to_probabilities
from ussl_monai.io import InputError
from ussl_monai.reports.mmode_picture import draw_mmode, read_mmode
from ussl_monai.reports.review_page import Opinion, ReviewCase, write_review_page

logger = logging.getLogger(__name__)


def write_review(
    first: Path,
    second: Path,
    dataset_dir: Path,
    output: Path,
    *,
    names: tuple[str, str] | None = None,
    cases: int = 12,
    seed: int = 0,
    split: str = "test",
    **settings: object,
) -> int:
    """Write the page, and return how many cases it has: fewer than `cases` if the data has no more.

    Args:
        first, second: Each a trained bundle's folder or a weights file.
        output: May exist only if it is this same review.
        names: What unblinding calls the models. Their paths by default.
        split: `test`, or `all` for an outside data set.
        settings: Others of `evaluate.json`, such as `manifest`, `patient_from` and `cache_dir`.
    """
    choose("split", split, dict.fromkeys(("test", "all")))
    with tempfile.TemporaryDirectory() as scratch:
        settings |= {"dataset_dir": dataset_dir, "split": split, "skip_unreadable": True, "pictures": True}
        leading = ReviewedModel(first, Path(scratch), settings)
        models = leading, ReviewedModel(second, Path(scratch), settings | {"cache_dir": leading["cache_dir"]})
        refuse_unlike(*models)
        generator, task = random.Random(seed), leading["task"]
        clips = list(islice(_usable(_in_turn(_unseen(models, split), task, generator), leading), cases))
        if not clips:
            advice = "For an outside data set, give --split all" if split == "test" else "Check --dataset-dir"
            raise InputError(
                f"Split '{split}' has no usable labelled clip that is new to both models. {advice}."
            )
        if len(clips) < cases:
            logger.warning("Only %d usable labelled clips are new to both models.", len(clips))
        generator.shuffle(clips)
        shown = [_case(clip, generator.randrange(len(clip.usable)), task, models) for clip in clips]
        write_review_page(output, shown, names or (str(first), str(second)), [m["model"] for m in models])
    return len(shown)


def _unseen(models: Sequence[ReviewedModel], split: str) -> list[Case]:
    """The labelled cases that either model holds out, and that neither has met."""
    held_out = {case.image for model in models for case in model["splits"].of(split, labelled=True)}
    for model in models:
        held_out -= {case.image for case in model.seen()}
    return sorted(
        (case for case in models[0]["splits"].cases if case.image in held_out), key=lambda c: c.image
    )


def _in_turn(cases: list[Case], task: Task, generator: random.Random) -> Iterator[Case]:
    """At random, but each patient before any comes again, and the classes as evenly as that allows."""
    generator.shuffle(cases)
    patients, classes = Counter[str](), Counter[int]()
    while cases:
        case = min(cases, key=lambda c: (patients[c.patient or c.image], classes[task.target(str(c.label))]))
        cases.remove(case)
        patients[case.patient or case.image] += 1
        classes[task.target(str(case.label))] += 1
        yield case


def _usable(cases: Iterator[Case], model: ReviewedModel) -> Iterator[PreparedClip]:
    """One by one, so that only the sample is decoded."""
    for case in cases:
        (clip,) = model["cache"].prepare([case])
        if clip.usable:
            yield clip
        else:
            logger.warning("%s is passed over: %s", case.image, "; ".join(clip.problems))


def _case(clip: PreparedClip, segment: int, task: Task, models: Sequence[ReviewedModel]) -> ReviewCase:
    mmode, opinions = read_mmode(clip, segment), []
    names = models[0]["model"].card.task.class_names
    for model in models:
        network = model["network"]
        with torch.no_grad():
            (probability,) = to_probabilities(network(mmode[None].to(model["device"])))
        positive = probability >= float(network.get_buffer("threshold"))
        heat = model["saliency"](mmode, positive=positive)
        opinions.append(Opinion(draw_mmode(mmode, heat), names[positive], probability))
    label = names[task.target(str(clip.record.label))]
    return ReviewCase(clip.record.image, clip.usable[segment], label, draw_mmode(mmode), tuple(opinions))
