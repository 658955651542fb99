"""A study's plots, each as an image's `src`."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from ussl_monai.apps.study.answer import curve_of, labels_used, score_name
from ussl_monai.apps.study.arms import Arm
from ussl_monai.apps.study.design import Study
from ussl_monai.apps.study.layout import Job
from ussl_monai.apps.study.outcomes import label_unit
from ussl_monai.apps.study.scores import Scoreboard
from ussl_monai.reports.page import PALETTE, figure_uri, new_figure


def read_events(job: Job) -> EventAccumulator:
    folder = job.folder / "tensorboard" / job.stage
    return EventAccumulator(str(folder), size_guidance={"scalars": 0, "images": 1}).Reload()


def efficiency_plots(board: Scoreboard) -> dict[str, str]:
    """The score against the number of labels: one plot for each set of conditions."""
    study, score = board.study, board.study.scores[0]
    panels: dict[str, dict[Arm, list[tuple[float, ...]]]] = defaultdict(lambda: defaultdict(list))
    example = {}
    for arm in study.arms:
        mean, labels = board.mean(arm, score), labels_used(study, arm)
        if mean and mean.value is not None and mean.interval and labels:
            point = labels, mean.value, *mean.interval
            panels[study.names.conditions(arm, fraction=False)][curve_of(arm)].append(point)
            example[curve_of(arm)] = arm
    plots = {}
    for title, curves in panels.items():
        if max(map(len, curves.values())) < 2:
            continue
        with new_figure(6, 4.2) as figure:
            axes = figure.subplots()
            for place, (curve, points) in enumerate(curves.items()):
                x, y, low, high = np.array(sorted(points)).T
                # Side by side, so that the bars do not hide one another.
                beside = x * 1.015 ** (place - (len(curves) - 1) / 2)
                bars = [y - low, high - y]
                axes.errorbar(beside, y, bars, marker="o", elinewidth=0.8, **_style(study, example[curve]))
            counts = sorted({round(point[0]) for points in curves.values() for point in points})
            axes.set(xscale="log", xlabel=f"Labelled training {label_unit(study)}", ylabel=score_name(score))
            axes.set_xticks(counts, map(str, counts))
            axes.minorticks_off()
            figure.legend(loc="outside lower center", ncols=2)
            plots[title] = figure_uri(figure)
    return plots


def loss_plots(study: Study) -> dict[str, str]:
    """Supervised training in the first repeat: one plot for each baseline and its pretrained arms."""
    panels: dict[str, dict[Arm, Job]] = defaultdict(dict)
    for cell in study.cells[: len(study.arms)]:
        if cell.train.done:
            panels[study.names.conditions(cell.arm)][cell.arm] = cell.train
    plots = {}
    for title, jobs in panels.items():
        events = {arm: read_events(job) for arm, job in jobs.items()}
        with new_figure(9, 3 + 0.12 * len(jobs)) as figure:
            pair = figure.subplots(1, 2)
            _draw_loss(pair[0], study, events, "train_loss", "Training loss")
            _draw_loss(pair[1], study, events, "val_loss", "Validation loss")
            figure.legend(*pair[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
            plots[title] = figure_uri(figure)
    return plots


def _draw_loss(axes: Axes, study: Study, events: Mapping[Arm, EventAccumulator], tag: str, name: str) -> None:
    for arm, own in events.items():
        # An epoch that a resumed run repeated counts as it came out last.
        curve = (
            {point.step: point.value for point in own.Scalars(tag)} if tag in own.Tags()["scalars"] else {}
        )
        axes.plot(list(curve), list(curve.values()), marker="." * (len(curve) < 30), **_style(study, arm))
    axes.set(xlabel="Epoch", ylabel=name)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def _style(study: Study, arm: Arm) -> dict:
    """A way of pretraining has one colour throughout the page. Baselines are grey and dashed."""
    name = study.names.pretraining(arm)
    if arm.pretrain is None:
        return {"label": name, "color": PALETTE[-1], "linestyle": "--"}
    ways = list(dict.fromkeys(study.names.pretraining(a) for a in study.arms if a.pretrain is not None))
    turn, colour = divmod(ways.index(name), len(PALETTE) - 1)
    return {"label": name, "color": PALETTE[colour], "linestyle": ("-", ":", "-.")[turn % 3]}
