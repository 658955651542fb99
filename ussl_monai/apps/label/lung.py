"""Labelling lung clips. Slicer's plugin cannot classify, so the class is the segment on the pleural line."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ussl_monai.apps.label.frames import painted_by_user
from ussl_monai.apps.label.model import Predictor
from ussl_monai.apps.label.store import History, Label
from ussl_monai.apps.label.volumes import Upload, digest_frames
from ussl_monai.data import Case, Task
from ussl_monai.engines.sliding_scores import to_probabilities
from ussl_monai.io import Clip, InputError, read_clip, read_mask
from ussl_monai.metrics import Verdict
from ussl_monai.mmode.beam import find_beam

NARROWEST = 4


class Lung:
    # With few validation clips the AUC often ties.
    scores = ("auc", "accuracy")

    def __init__(self, task: Task) -> None:
        self.task = task
        self.strata = task.class_names
        prefix = "sliding" if task.is_sliding else task.column
        self.classes = self.segments = [f"{prefix}_{name}" for name in task.class_names]

    def stratum(self, case: Case) -> str:
        return self.strata[self.task.target(str(case.label))]

    def propose(self, model: Predictor, case: Case, clip: Clip) -> tuple[NDArray[np.uint8], dict[str, Any]]:
        """Each few seconds of the clip get their own line and class."""
        verdict, classes = _judge(model, case), np.zeros(clip.frames.shape, np.uint8)
        for source, call in zip(verdict.clip.sources, verdict.calls, strict=True):
            classes[source.span, source.box.y0 : source.box.y1, source.box.x0 : source.box.x1] = 1 + call
        return classes, {
            "probability": verdict.probability,
            "probability_of": self.segments[1],
            "prediction": verdict.prediction(self.task.class_names),
            "segment_probabilities": verdict.probabilities,
            "threshold": verdict.threshold,
        }

    def doubt(self, model: Predictor, case: Case) -> float:
        verdict = _judge(model, case)
        return 1 - abs(cast(float, verdict.probability) - verdict.threshold)

    def saved(self, case: Case, clip: Clip) -> NDArray[np.uint8]:
        if not case.label:
            return np.zeros(clip.frames.shape, np.uint8)
        if not case.mask:
            raise InputError(f"{case.image} is '{case.label}' in the manifest, and has no painted label.")
        return read_mask(case.mask, clip).astype(np.uint8)

    def accept(self, upload: Upload, case: Case, clip: Clip, history: History) -> tuple[NDArray, Label, str]:
        """The frames that were changed last decide, so that correcting one is enough."""
        frames = digest_frames(upload.classes)
        before = digest_frames(self.saved(case, clip)) if case.mask else [""] * len(frames)
        own = painted_by_user(frames, history)
        painted = {index for index, frame in enumerate(frames) if frame}
        standing = {index for index in own if frames[index] == before[index]}
        # Frames that an earlier submission overruled are still on the screen, and come back with each.
        changed = {index for index in own - standing if frames[index] != (history.in_view or before)[index]}
        deciding = sorted(changed or standing or own or painted)
        mask = np.zeros_like(upload.classes)
        mask[deciding] = upload.classes[deciding]
        present = [index for index in (0, 1) if (mask == index + 1).any()]
        if len(present) != 1:
            fault = "Both segments are" if present else "Neither segment is"
            raise InputError(
                f"{fault} painted on {case.image}, so nothing was saved. In one frame, cover the pleural "
                f"line with {' or '.join(self.segments)}, and erase the other."
            )
        overrules = (
            frames != before if case.mask else case.label and self.stratum(case) != self.strata[present[0]]
        )
        if overrules and not own:
            raise InputError(
                f"{case.image} is labelled '{self.stratum(case)}' already, and this is only the model's "
                "guess, so nothing was saved. To replace the label, paint the line in one frame."
            )
        columns = np.flatnonzero(mask.any(axis=(0, 1)))
        x0, x1 = int(columns[0]), int(columns[-1]) + 1
        if find_beam(read_clip(case.path).frames)[:, x0:x1].any(axis=0).sum() < NARROWEST:
            raise InputError(
                f"The paint on {case.image} is too narrow or outside the scan, so nothing was saved. "
                "Paint along the whole pleural line."
            )
        label = Label(value=self.strata[present[0]], pleura_x=[x0, x1])
        return mask, label, f"Saved as {self.segments[present[0]]}, with the line in columns {x0} to {x1}."


def _judge(model: Predictor, case: Case) -> Verdict:
    batch = model.prepare(case)
    return Verdict(batch["clip"], tuple(to_probabilities(model.predict(batch))), cast(float, model.threshold))
