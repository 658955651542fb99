"""The picture that explains one clip's result."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ussl_monai.data import Task
from ussl_monai.metrics import Verdict
from ussl_monai.reports.canvas import BLACK, COLOURS, Canvas, Panel, fit
from ussl_monai.reports.mmode_picture import colour_mmode
from ussl_monai.transforms import Source

COLUMN_COLOUR, LINE_COLOUR = COLOURS[:2]
OTHER_COLOUR, CAVEAT_COLOUR = (153, 153, 153), (85, 85, 85)
SIZE, TOP, HEIGHT = (1260, 414), 87, 248
# The left edge and width of each panel.
FRAME, MMODE, HEAT, PROFILE = (50, 292), (394, 224), (670, 224), (946, 292)


@dataclass(frozen=True)
class Explanation:
    """What to draw for a verdict.

    Attributes:
        shown: Which of the usable segments the frame, `mmode` and `heat` belong to.
        profiles: For each usable segment, frame columns from left to right and the probability at each.
    """

    verdict: Verdict
    shown: int
    mmode: NDArray
    heat: NDArray[np.float32]
    profiles: list[tuple[NDArray[np.intp], list[float]]]


def draw_explanation(file: Path, explanation: Explanation, task: Task, *, phantom: bool) -> None:
    verdict, heat = explanation.verdict, explanation.heat
    segment, source = verdict.clip.usable[explanation.shown], verdict.clip.sources[explanation.shown]
    canvas = Canvas(*SIZE, grey=255)
    _draw_frame(canvas, source)

    called = task.class_names[verdict.calls[explanation.shown]]
    evidence = f"Grad-CAM: {'evidence' if heat.any() else 'nothing local'} for '{called}'"
    times, rows = (segment.start_s, segment.end_s), (source.rows.start, source.rows.stop)
    for (left, width), title, cover in (
        (MMODE, f"M-mode at column {segment.column}", None),
        (HEAT, evidence, heat),
    ):
        panel = Panel(canvas, left, TOP, width, HEIGHT, times, rows)
        panel.show(colour_mmode(explanation.mmode, cover))
        panel.label(title, "Time (s)")
    _draw_profiles(canvas, explanation)

    result = f"Prediction: {verdict.prediction(task.class_names)}. "
    result += f"Probability of {task.name}: {verdict.probability:.2f}"
    if len(verdict.probabilities) > 1:
        result += f" (mean of {len(verdict.probabilities)} segments; the highest is shown)"
    caveat = "Research software, not a medical device."
    if phantom:
        caveat += " This model was trained on phantoms and has no clinical meaning."
    room = SIZE[0] - 2 * FRAME[0]
    canvas.text(FRAME[0], 10, fit(verdict.clip.record.image, room, 14, keep_end=True), size=14)
    canvas.text(FRAME[0], 32, fit(result, room, 18), size=18)
    canvas.text(FRAME[0], SIZE[1] - 20, caveat, CAVEAT_COLOUR, size=12)
    canvas.save(file)


def _draw_frame(canvas: Canvas, source: Source) -> None:
    (left, room), (rows, columns), box = FRAME, source.frame.shape, source.box
    scale = min(room / columns, HEIGHT / rows)
    width, height = max(1, round(scale * columns)), max(1, round(scale * rows))
    corner = left + (room - width) // 2, TOP + (HEIGHT - height) // 2
    panel = Panel(canvas, *corner, width, height, (0, columns), (0, rows))
    panel.show(source.frame)
    panel.line(
        [box.x0, box.x1, box.x1, box.x0, box.x0], [box.y0, box.y0, box.y1, box.y1, box.y0], LINE_COLOUR
    )
    panel.line([source.columns[0] + 0.5] * 2, [source.rows.start, source.rows.stop], COLUMN_COLOUR)
    panel.label("Pleural line and column used", "Column")


def _draw_profiles(canvas: Canvas, explanation: Explanation) -> None:
    verdict, shown, profiles = explanation.verdict, explanation.shown, explanation.profiles
    every = np.concatenate([columns for columns, _ in profiles], dtype=np.float64)
    margin = max(1, 0.05 * np.ptp(every))
    across = (every.min() - margin, every.max() + margin)
    panel = Panel(canvas, PROFILE[0], TOP, PROFILE[1], HEIGHT, across, (1.03, -0.03))
    panel.line(across, [verdict.threshold] * 2, BLACK)
    # The segment shown comes last, and so lies on top.
    for index in sorted(range(len(profiles)), key=lambda index: index == shown):
        colour = LINE_COLOUR if index == shown else OTHER_COLOUR
        panel.line(*profiles[index], colour)
        panel.dots(*profiles[index], colour, 2)
    panel.dots(verdict.clip.sources[shown].columns[:1], [verdict.probabilities[shown]], COLUMN_COLOUR, 4)
    panel.label("Probability along the pleural line", "Column")

    legend = [("\u25cf", COLUMN_COLOUR, "column used"), ("\u2014", BLACK, "threshold")]
    legend += [("\u25cf", LINE_COLOUR, "segment shown"), ("\u25cf", OTHER_COLOUR, "other segments")][
        : len(profiles)
    ]
    for place, (mark, colour, name) in enumerate(legend):
        x, y = PROFILE[0] + 30 + 130 * (place // 2), TOP + HEIGHT + 42 + 16 * (place % 2)
        canvas.text(x, y, mark, colour, size=12)
        canvas.text(x + 18, y, name, size=12)
