"""The CSV files of a run."""

from collections.abc import Sequence
from pathlib import Path

from ussl_monai.data import Task
from ussl_monai.io.spreadsheet import write_table
from ussl_monai.metrics import Verdict


def describe_task(name: str, *, phantom: bool) -> str:
    return f"{name} (trained on phantoms)" if phantom else name


def write_predictions(
    folder: Path,
    verdicts: Sequence[Verdict],
    task: Task,
    *,
    phantom: bool,
    extra: dict[str, list[str | None]],
) -> None:
    """Write `predictions.csv`, with `extra` columns of one value for each verdict, and `segments.csv`."""
    about = describe_task(task.name, phantom=phantom)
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
