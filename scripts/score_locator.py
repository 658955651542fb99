"""Score the pleural-line locator on folders that have a pleura_boxes.csv.

The file's columns are image, x0, x1, y0, y1, confidence, with one row for each rib space. Clips with a
`clear` box are scored. A hit is a predicted box whose centre lies in any of the clip's boxes, and a column
hit is a brightest column within the x-range of any of them.
"""

import argparse
import csv
import statistics
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ussl_monai.io import Clip, read_clip
from ussl_monai.mmode import Box, find_beam, locate_pleura, rank_columns

LABELLED_SECONDS = 3.0  # The boxes describe the start of each clip.


@dataclass(frozen=True)
class Outcome:
    hit: bool
    column_hit: bool
    seconds: float  # For the beam and the line.


def clear_clips(folder: Path) -> dict[str, list[Box]]:
    """All the boxes of each clip that has a clear one."""
    with (folder / "pleura_boxes.csv").open(newline="", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["x0"]]
    boxes = defaultdict(list)
    for row in rows:
        boxes[row["image"]].append(Box(*(int(row[name]) for name in ("x0", "x1", "y0", "y1"))))
    return {row["image"]: boxes[row["image"]] for row in rows if row["confidence"] == "clear"}


def views(clip: Clip) -> dict[str, np.ndarray]:
    start = clip.frames[: round(LABELLED_SECONDS * clip.fps)] if clip.fps else clip.frames
    return {"first 3 s": start, "whole clip": clip.frames, "one frame": start[len(start) // 2, None]}


def judge(frames: np.ndarray, boxes: list[Box]) -> Outcome:
    began = time.perf_counter()
    beam = find_beam(frames)
    found = locate_pleura(frames, beam)
    seconds = time.perf_counter() - began
    if found is None:
        return Outcome(False, False, seconds)
    x, y = (found.x0 + found.x1) / 2, (found.y0 + found.y1) / 2
    column = rank_columns(frames, beam, found.x0, found.x1)[0]
    hit = any(box.x0 <= x < box.x1 and box.y0 <= y < box.y1 for box in boxes)
    return Outcome(hit, any(box.x0 <= column < box.x1 for box in boxes), seconds)


def score(folder: Path) -> dict[str, dict[str, Outcome]]:
    """Outcomes by view, then by clip."""
    outcomes: dict[str, dict[str, Outcome]] = defaultdict(dict)
    for image, boxes in clear_clips(folder).items():
        for view, frames in views(read_clip(folder / image)).items():
            outcomes[view][image] = judge(frames, boxes)
    return dict(outcomes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="DATASET_DIR")
    folders = parser.parse_args().folders
    for folder in folders:
        if not (folder / "pleura_boxes.csv").is_file():
            parser.error(f"{folder} has no pleura_boxes.csv.")
    cv2.setNumThreads(1)  # So that the times are those of one core.
    for folder in folders:
        outcomes = score(folder)
        print(folder if outcomes else f"{folder}: no clip has a clear box")
        for view, clips in outcomes.items():
            hits = sum(outcome.hit for outcome in clips.values())
            column_hits = sum(outcome.column_hit for outcome in clips.values())
            milliseconds = 1000 * statistics.median(outcome.seconds for outcome in clips.values())
            print(
                f"  {view:<10}  hits {hits}/{len(clips)} ({hits / len(clips):.0%})"
                f"  column hits {column_hits}/{len(clips)} ({column_hits / len(clips):.0%})"
                f"  median {milliseconds:.0f} ms"
            )
            for image, outcome in clips.items():
                if not (outcome.hit and outcome.column_hit):
                    print(f"    {'column missed' if outcome.hit else 'missed'}: {image}")


if __name__ == "__main__":
    main()
