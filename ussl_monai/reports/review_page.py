"""The page on which an expert rates two models' maps without knowing whose each is."""

import base64
import json
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ussl_monai.io import InputError
from ussl_monai.io.digest import digest
from ussl_monai.networks import StoredModel
from ussl_monai.reports.page import write_page
from ussl_monai.transforms import Segment


@dataclass(frozen=True)
class Opinion:
    """A model's call for an M-mode, and its Grad-CAM map for that call as a data URI."""

    map: str
    prediction: str
    probability: float


@dataclass(frozen=True)
class ReviewCase:
    """`mmode` is a data URI. `opinions` are in the models' order."""

    image: str
    segment: Segment
    label: str
    mmode: str
    opinions: tuple[Opinion, ...]


def write_review_page(
    file: Path, cases: Sequence[ReviewCase], names: Sequence[str], models: Sequence[StoredModel]
) -> None:
    """The browser keeps ratings under the review's digest, so making the same review again keeps them."""
    review = digest(
        [model.digest for model in models], [(c.image, c.segment.start_s, c.mmode) for c in cases]
    )
    if file.exists() and (file.is_dir() or review.encode() not in file.read_bytes()):
        raise InputError(f"{file} exists and is not this review, so it was left as it is. Name a new file.")
    # Each model comes first in half of the cases, in an order that no earlier review gives away.
    generator = random.Random(review)
    orders = generator.sample([(0, 1), (1, 0)] * ((len(cases) + 1) // 2), len(cases))
    shown, answers = [], []
    for case, order in zip(cases, orders, strict=True):
        opinions = {model: case.opinions[model] for model in order}
        shown.append((case, [opinion.map for opinion in opinions.values()]))
        answers += [
            {"model": model, "prediction": opinion.prediction, "probability": opinion.probability}
            for model, opinion in opinions.items()
        ]
    # An offline page must carry its own key. Encoded, it cannot be come upon in the source or by a search.
    key = base64.b64encode(json.dumps({"names": list(names), "maps": answers}).encode()).decode()
    phantom = any(model.card.phantom for model in models)
    write_page(
        file, "review.html", review=review, cases=shown, key=key, task=models[0].card.task, phantom=phantom
    )
