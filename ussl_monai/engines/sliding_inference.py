"""Predictions and pictures of the lung model for new clips."""

import logging
from collections import Counter
from dataclasses import replace

import numpy as np
import torch
from ignite.engine import Events
from monai.engines import SupervisedEvaluator
from numpy.typing import NDArray

from ussl_monai.data import Inputs, PreparedClip, Task
from ussl_monai.engines.run import Run, mirrored
from ussl_monai.engines.sliding_scores import to_probabilities
from ussl_monai.io import InputError
from ussl_monai.metrics import Verdict
from ussl_monai.metrics.sliding import find_operating_point
from ussl_monai.networks import StoredModel
from ussl_monai.reports.picture import Explanation, draw_explanation
from ussl_monai.reports.saliency import Saliency
from ussl_monai.reports.tables import describe_task, write_predictions
from ussl_monai.transforms import Segment, Source

logger = logging.getLogger(__name__)


def choose_threshold(network: torch.nn.Module, model: StoredModel, sensitivity: float | None) -> float:
    """The network's own or, for a `sensitivity`, the operating point that evaluation reports."""
    if sensitivity is None:
        return float(network.get_buffer("threshold"))
    if point := find_operating_point(model.card.validation, sensitivity):
        return point["cut"]
    raise InputError(
        f"{model.file} has no validation threshold for a sensitivity of {sensitivity}. "
        "Leave out --sensitivity, or train the model again."
    )


class Explainer:
    """Works out what a clip's picture shows. It scores every column that was cut.

    Args:
        layer: The network's module that Grad-CAM looks at.
    """

    def __init__(self, network: torch.nn.Module, *, layer: str) -> None:
        self.saliency = Saliency(network, layer)

    def __call__(self, verdict: Verdict, engine: SupervisedEvaluator) -> Explanation:
        clip, shown = verdict.clip, int(np.argmax(verdict.probabilities))
        mmode = engine.state.output["image"][shown]
        profiles = [
            self._profile(clip, *pair, engine) for pair in zip(clip.usable, clip.sources, strict=True)
        ]
        heat = self.saliency(mmode, positive=verdict.calls[shown])
        return Explanation(verdict, shown, mmode[0].cpu().numpy(), heat, profiles)

    def _profile(
        self, clip: PreparedClip, segment: Segment, source: Source, engine: SupervisedEvaluator
    ) -> tuple[NDArray[np.intp], list[float]]:
        ranks = np.argsort(source.columns)
        mmodes = torch.from_numpy(clip.read(segment.first + ranks)["image"]).to(engine.state.device).float()
        with torch.no_grad():
            return source.columns[ranks], to_probabilities(engine.inferer(mmodes, engine.network))


class PredictionWriter:
    """For an engine that takes one clip an iteration: draws as it goes, and writes the tables at the end."""

    def __init__(
        self,
        run: Run,
        inputs: Inputs,
        task: Task,
        *,
        threshold: float,
        phantom: bool,
        explainer: Explainer | None = None,
    ) -> None:
        self.run = run
        self.inputs = inputs
        self.task = task
        self.threshold = threshold
        self.phantom = phantom
        self.explainer = explainer

    def attach(self, engine: SupervisedEvaluator) -> None:
        engine.add_event_handler(Events.STARTED, self._start)
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._collect)
        engine.add_event_handler(Events.COMPLETED, self._write)

    def _start(self) -> None:
        self.verdicts: list[Verdict] = []
        self.pictures: list[str | None] = []

    def _collect(self, engine: SupervisedEvaluator) -> None:
        clip: PreparedClip = engine.state.batch["clip"]
        probabilities = tuple(to_probabilities(engine.state.output["pred"]))
        verdict = Verdict(clip, probabilities, self.threshold)
        picture = None
        if self.explainer and probabilities:
            picture = mirrored("pictures", clip.record.image, ".png")
            draw_explanation(
                self.run.folder / picture, self.explainer(verdict, engine), self.task, phantom=self.phantom
            )
        self.pictures.append(picture)
        # Without its pixels, so that memory does not grow with the folder.
        self.verdicts.append(replace(verdict, clip=replace(clip, stack=None, sources=())))

    def _write(self) -> None:
        folder, clips = self.run.folder, [verdict.clip for verdict in self.verdicts]
        write_predictions(
            folder, self.verdicts, self.task, phantom=self.phantom, extra={"picture": self.pictures}
        )
        self.run.list_data(self.inputs, {"all": clips})
        tally = Counter(v.prediction(self.task.class_names) for v in self.verdicts if v.probabilities)
        if tally:
            about = describe_task(self.task.name, phantom=self.phantom)
            logger.info("Predicted %s: %s", about, ", ".join(f"{n} {name}" for name, n in tally.items()))
        self.run.finish(task=self.task.name, phantom=self.phantom, threshold=self.threshold)
