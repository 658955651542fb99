"""The charts of an evaluation's report, as data URIs."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

from ussl_monai.reports.page import PALETTE, figure_uri, new_figure

SQUARE, CALIBRATION_BINS = (3.6, 3.6), 5


def roc_points(targets: ArrayLike, probabilities: ArrayLike) -> tuple[NDArray, NDArray]:
    """The false and true positive rates at each distinct probability, from (0, 0)."""
    positive = np.asarray(targets, bool)
    levels, ranks = np.unique(-np.asarray(probabilities), return_inverse=True)
    false, true = (
        np.append(0, np.bincount(ranks[own], minlength=len(levels)).cumsum() / own.sum())
        for own in (~positive, positive)
    )
    return false, true


def calibration_points(targets: ArrayLike, probabilities: ArrayLike) -> tuple[NDArray, NDArray, NDArray]:
    """Of each bin that has examples: their mean probability, the share that are positive, their number."""
    values = np.asarray(probabilities)
    counts, sums, positives = (
        np.histogram(values, CALIBRATION_BINS, (0, 1), weights=weights)[0]
        for weights in (None, values, np.asarray(targets, float))
    )
    used = counts > 0
    return sums[used] / counts[used], positives[used] / counts[used], counts[used]


def draw_roc(targets: ArrayLike, probabilities: ArrayLike, marks: Mapping[str, tuple[float, float]]) -> str:
    """`marks` names pairs of specificity and sensitivity."""
    with new_figure(*SQUARE) as figure:
        axes = _unit_square(figure, "1 - specificity", "Sensitivity")
        axes.plot(*roc_points(targets, probabilities))
        for (label, (specificity, sensitivity)), marker in zip(marks.items(), "o+", strict=False):
            style = {"markersize": 11, "markeredgewidth": 1.8, "fillstyle": "none"}
            axes.plot([1 - specificity], [sensitivity], marker, label=label, **style)  # type: ignore[arg-type]
        axes.legend(loc="lower right", fontsize=9)
        return figure_uri(figure)


def draw_calibration(targets: ArrayLike, probabilities: ArrayLike) -> str:
    with new_figure(*SQUARE) as figure:
        axes = _unit_square(figure, "Mean predicted probability", "Share that are positive")
        predicted, observed, counts = calibration_points(targets, probabilities)
        axes.plot(predicted, observed, "o-")
        for x, y, count in zip(predicted, observed, counts, strict=True):
            offset = (0, -14 if y > 0.9 else 7)
            axes.annotate(str(count), (x, y), offset, textcoords="offset points", ha="center", fontsize=9)
        return figure_uri(figure)


def draw_histogram(values: Sequence[float], quantity: str, unit: str) -> str:
    """Of values from 0 to 1."""
    with new_figure(3.6, 2.7) as figure:
        axes = figure.subplots()
        axes.stairs(*np.histogram(values, 20, (0, 1)), fill=True, color=PALETTE[0])
        axes.set(xlabel=quantity, ylabel=unit, xlim=(0, 1))
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        return figure_uri(figure)


def _unit_square(figure: Figure, x: str, y: str) -> Axes:
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color="#999999", linewidth=1)
    axes.set(xlabel=x, ylabel=y, xlim=(-0.04, 1.04), ylim=(-0.04, 1.04), aspect="equal")
    return axes
