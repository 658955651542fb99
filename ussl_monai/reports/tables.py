"""The CSV files of a run."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from ussl_monai.data import PreparedClip, Task
from ussl_monai.io.atomic import replacing
from ussl_monai.metrics import Verdict

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_table(file: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with (
        replacing(file) as scratch,
        scratch.open("w", newline="", encoding="utf-8", errors="backslashreplace") as out,
    ):
        writer = csv.writer(out)
        writer.writerow(header)
        for row in rows:
            writer.writerow(
                f"'{c}" if isinstance(c, str) and c.startswith(_FORMULA_STARTS) else c for c in row
            )


def skipped_rows(clips: Iterable[PreparedClip]) -> list[tuple[str, str]]:
    """Clips that gave nothing, and the unusable segments of the others."""
    rows = []
    for clip in clips:
        if clip.reason:
            rows.append((clip.record.image, clip.reason))
        rows += [
            (clip.record.image, f"segment {segment.start_s:g} to {segment.end_s:g} s only: {segment.problem}")
            for segment in clip.segments
            if segment.problem
        ]
    return rows


def write_predictions(
    folder: Path,
    verdicts: Sequence[Verdict],
    task: Task,
    *,
    phantom: bool,
    extra: dict[str, list[str | None]],
) -> None:
    """Write `predictions.csv`, with `extra` columns of one value for each verdict, and `segments.csv`."""
    about = f"{task.name} (trained on phantoms)" if phantom else task.name
    clips, segments = [], []
    for verdict, *more in zip(verdicts, *extra.values(), strict=True):
        clip, image = verdict.clip, verdict.clip.record.image
        prediction = verdict.prediction(task.class_names)
        clips.append([image, clip.status, verdict.probability, prediction, *more, clip.reason, about])
        results = zip(verdict.probabilities, verdict.calls, strict=True)
        for segment in clip.segments:
            row: list[object] = [image, segment.start_s, segment.end_s]
            if segment.problem:
                segments.append([*row, "skipped", None, None, None, segment.problem])
            else:
                probability, call = next(results)
                segments.append([*row, "ok", probability, task.class_names[call], segment.column, None])
    result = ["status", "probability", "prediction"]
    write_table(folder / "predictions.csv", ["image", *result, *extra, "reason", "task"], clips)
    write_table(folder / "segments.csv", ["image", "start_s", "end_s", *result, "column", "reason"], segments)
