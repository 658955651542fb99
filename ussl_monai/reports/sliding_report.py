"""The lung bundle's `report.html`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ussl_monai.metrics.sliding import ClipScore, worst_clips
from ussl_monai.reports.charts import draw_calibration, draw_roc
from ussl_monai.reports.mmode_picture import draw_mmode, read_mmode
from ussl_monai.reports.page import write_page
from ussl_monai.reports.saliency import Saliency

WORST_OF_EACH_CLASS = 3


def write_sliding_report(
    file: Path,
    facts: Mapping[str, Any],
    metrics: Mapping[str, Any],
    scores: Sequence[ClipScore],
    saliency: Saliency | None,
) -> None:
    """With no `saliency`, the page has no picture of any scan."""
    targets, probabilities, _ = zip(*(clip.result for clip in scores), strict=True)
    points = {"Model's threshold": metrics, "Operating point": metrics["operating_point"]}
    marks = {name: (point["specificity"], point["sensitivity"]) for name, point in points.items() if point}
    write_page(
        file,
        "sliding.html",
        **facts,
        metrics=metrics,
        roc=None if metrics["auc"] is None else draw_roc(targets, probabilities, marks),
        calibration=draw_calibration(targets, probabilities),
        worst={
            target: [_case(clip, saliency) for clip in worst_clips(scores, target, WORST_OF_EACH_CLASS)]
            for target in (1, 0)
        },
    )


def _case(score: ClipScore, saliency: Saliency | None) -> dict[str, Any]:
    verdict, shown = score.verdict, int(np.argmax(score.verdict.probabilities))
    case = {"record": score.record, "verdict": verdict, "segment": verdict.clip.usable[shown], "mmode": None}
    if saliency is None:
        return case
    mmode = read_mmode(verdict.clip, shown)
    heat = saliency(mmode, positive=verdict.positive)
    return case | {"mmode": draw_mmode(mmode), "map": draw_mmode(mmode, heat), "blank": not heat.any()}
