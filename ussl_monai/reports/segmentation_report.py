"""The segmentation bundle's `report.html`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ussl_monai.metrics.segmentation import FrameScore, overlap_by_patient
from ussl_monai.reports.canvas import COLOURS
from ussl_monai.reports.charts import draw_histogram
from ussl_monai.reports.overlay import draw_tile
from ussl_monai.reports.page import picture_uri, write_page


@dataclass(frozen=True)
class ShownFrame:
    """`picture` is a data URI."""

    score: FrameScore
    picture: str | None


def draw_frame(frame: NDArray[np.uint8], predicted: NDArray[np.uint8], truth: NDArray[np.uint8]) -> str:
    return picture_uri(Image.fromarray(draw_tile(frame, predicted, truth)))


def write_segmentation_report(
    file: Path,
    facts: Mapping[str, Any],
    metrics: Mapping[str, Any],
    scores: Sequence[FrameScore],
    worst: Sequence[ShownFrame],
) -> None:
    dice = {
        "Frames": [score.mean("dice") for score in scores],
        "Patients": [patient["dice"] for patient in overlap_by_patient(scores)],
    }
    known = {unit: [value for value in values if value is not None] for unit, values in dice.items()}
    spread = [
        (unit, draw_histogram(values, "Dice", unit), np.quantile(values, [0, 0.25, 0.5, 0.75, 1]))
        for unit, values in known.items()
        if values
    ]
    write_page(
        file, "segmentation.html", **facts, metrics=metrics, spread=spread, worst=worst, colours=COLOURS
    )
