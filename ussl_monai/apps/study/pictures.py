"""Reconstructions and overlays of a segmentation study's first repeat."""

import io
import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ussl_monai.apps.study.design import Study
from ussl_monai.apps.study.outcomes import Outcome, read_outcomes, read_record, read_rows
from ussl_monai.apps.study.plots import read_events
from ussl_monai.data import MaskTask
from ussl_monai.io import read_clip, read_mask
from ussl_monai.reports.overlay import draw_tile
from ussl_monai.reports.page import number, picture_uri
from ussl_monai.transforms import LoadMaskd

# Where the shown frames stand when all are ranked by Dice.
_SHOWN = {"The hardest frame": 0.0, "A typical frame": 0.5, "An easy frame": 0.9}


@dataclass(frozen=True)
class Picture:
    caption: str
    uri: str


def reconstructions(study: Study) -> list[Picture]:
    pictures = {}
    for cell in study.cells[: len(study.arms)]:
        if (job := cell.pretrain) and job.done and job not in pictures:
            events = read_events(job)
            if "reconstructions" in events.Tags()["images"]:
                sheet = Image.open(io.BytesIO(events.Images("reconstructions")[-1].encoded_image_string))
                name = f"{study.names.pretraining(cell.arm)}; {study.names.word(cell.arm, 'init')}"
                similarity = number(read_record(job).get("cosine_similarity"))
                pictures[job] = Picture(f"{name}. Cosine similarity {similarity}", picture_uri(sheet))
    return list(pictures.values())


def overlays(study: Study) -> dict[str, list[Picture]]:
    """The same frames for every model, chosen by the mean over models so as to favour none."""
    cohort, task = study.cohorts[0], study.cohorts[0].task
    cells = [cell for cell in study.cells[: len(study.arms)] if cell.evaluations[0].done]
    if not isinstance(task, MaskTask) or not cells:
        return {}
    results = [
        {(o.case, o.frame): o for o in read_outcomes(cell.evaluations[0], cohort, task)} for cell in cells
    ]
    frames = [key for key in results[0] if all(key in own and _scored(own[key]) for own in results)]
    frames.sort(key=lambda key: sum(own[key].values[0] for own in results))
    chosen = {frames[int(rank * len(frames))]: title for title, rank in _SHOWN.items() if frames}
    shown: dict[str, list[Picture]] = {}
    for (case, frame), title in chosen.items():
        clip = read_clip(case.path)
        load = LoadMaskd(labels=task.labels, empty_is_background=True)
        truth = load({"image": clip, "mask": case.mask, "empty_frames": case.empty_frames})["truth"][
            frame - 1
        ]
        pictures = shown[f"{title}: {case.image}" + f", frame {frame}" * (not clip.is_still)] = []
        for cell, own in zip(cells, results, strict=True):
            job = cell.evaluations[0]
            file = next(
                row["mask"] for other, row in read_rows(job, "predictions.csv", cohort) if other == case
            )
            values = read_mask(job.folder / file, clip)[frame - 1]
            classes = np.select([values == v for v in task.values], range(1, len(task.values) + 1))
            tile = Image.fromarray(draw_tile(clip.frames[frame - 1], classes.astype(np.uint8), truth))
            caption = f"{study.names.full(cell.arm)}. Dice {number(own[case, frame].values[0])}"
            pictures.append(Picture(caption, picture_uri(tile)))
    return shown


def _scored(outcome: Outcome) -> bool:
    return not math.isnan(outcome.values[0])
