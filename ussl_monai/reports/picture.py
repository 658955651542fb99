"""The picture that explains one clip's result."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from ussl_monai.data import Task
from ussl_monai.io.atomic import replacing
from ussl_monai.metrics import Verdict

# From Okabe and Ito's palette, which survives colour blindness.
LINE_COLOUR, COLUMN_COLOUR, OTHER_COLOUR = "#56B4E9", "#E69F00", "#999999"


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
    verdict = explanation.verdict
    segment, source = verdict.clip.usable[explanation.shown], verdict.clip.sources[explanation.shown]
    figure = Figure(figsize=(14, 4.6), dpi=90)
    grid = {"left": 0.04, "right": 0.985, "bottom": 0.19, "top": 0.79, "wspace": 0.2}
    frame_axes, mmode_axes, heat_axes, profile_axes = figure.subplots(
        1, 4, width_ratios=(1.3, 1, 1, 1.3), gridspec_kw=grid
    )

    box = source.box
    frame_axes.imshow(source.frame, cmap="gray", vmin=0, vmax=255)
    corner, width, height = (box.x0 - 0.5, box.y0 - 0.5), box.x1 - box.x0, box.y1 - box.y0
    frame_axes.add_patch(Rectangle(corner, width, height, fill=False, edgecolor=LINE_COLOUR, linewidth=1.5))
    frame_axes.vlines(source.columns[0], source.rows.start, source.rows.stop - 1, COLUMN_COLOUR, linewidth=1)
    frame_axes.set(title="Pleural line and column used", xlabel="Column")

    extent = (segment.start_s, segment.end_s, source.rows.stop, source.rows.start)
    for axes in (mmode_axes, heat_axes):
        axes.imshow(explanation.mmode, cmap="gray", vmin=0, vmax=255, extent=extent, aspect="auto")
        axes.set_xlabel("Time (s)")
    heat = explanation.heat
    heat_axes.imshow(heat, cmap="inferno", vmin=0, vmax=1, alpha=0.55 * heat, extent=extent, aspect="auto")
    mmode_axes.set_title(f"M-mode at column {segment.column}")
    called = task.class_names[verdict.calls[explanation.shown]]
    heat_axes.set_title(
        f"Grad-CAM: {'evidence' if heat.any() else 'no local evidence'} for '{called}'", parse_math=False
    )
    _draw_profiles(profile_axes, explanation)

    result = f"Prediction: {verdict.prediction(task.class_names)}. "
    result += f"Probability of {task.name}: {verdict.probability:.2f}"
    if len(verdict.probabilities) > 1:
        result += f" (mean of {len(verdict.probabilities)} segments; the highest is shown)"
    caveat = "Research software, not a medical device."
    if phantom:
        caveat += " This model was trained on phantoms and has no clinical meaning."
    name = verdict.clip.record.image.encode(errors="replace").decode()
    figure.text(0.04, 0.94, name, fontsize=11, parse_math=False)
    figure.text(0.04, 0.875, result, fontsize=13, weight="bold", parse_math=False)
    figure.text(0.04, 0.02, caveat, fontsize=9, color="#555555")
    with replacing(file) as scratch:
        figure.savefig(scratch, pil_kwargs={"compress_level": 1})


def _draw_profiles(axes: Axes, explanation: Explanation) -> None:
    verdict, shown = explanation.verdict, explanation.shown
    for index, (columns, probabilities) in enumerate(explanation.profiles):
        colour, order = (LINE_COLOUR, 3) if index == shown else (OTHER_COLOUR, 2)
        label = "segment shown" if index == shown else "other segments"
        axes.plot(columns, probabilities, ".-", color=colour, zorder=order, label=label)
    used = verdict.clip.sources[shown].columns[0], verdict.probabilities[shown]
    axes.plot(*used, "o", color=COLUMN_COLOUR, zorder=4, label="column used")
    axes.axhline(verdict.threshold, color="black", linestyle=":", linewidth=1, label="threshold")
    axes.set(title="Probability along the pleural line", xlabel="Column", ylim=(-0.03, 1.03))
    handles, labels = axes.get_legend_handles_labels()
    distinct = dict(zip(labels, handles, strict=True))
    axes.legend(
        distinct.values(),
        distinct.keys(),
        fontsize=8,
        ncols=2,
        loc="upper center",
        bbox_to_anchor=(0.5, -0.15),
        frameon=False,
    )
