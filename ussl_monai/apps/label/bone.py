"""Labelling sweeps: the model proposes masks, and the user corrects or confirms some frames."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation

from ussl_monai.apps.label.frames import list_frames, review_frames
from ussl_monai.apps.label.model import Predictor
from ussl_monai.apps.label.store import History, Label
from ussl_monai.apps.label.volumes import CHECKED, Upload, digest_frames
from ussl_monai.data import Case, MaskTask
from ussl_monai.io import Clip, InputError
from ussl_monai.io.usable import UnusableClipError, load_labelled_frames
from ussl_monai.transforms import LoadMaskd

SAMPLED_FRAMES = 8
SURE = 0.9
LARGEST_MARK = 0.1


class Bone:
    scores = ("dice",)
    strata = ("mask",)

    def __init__(self, task: MaskTask) -> None:
        self.task = task
        self.classes = ["bone"] if task.labels is None else list(task.names)
        self.segments = [*self.classes, CHECKED]

    def stratum(self, case: Case) -> str:
        """Sweeps with no bone give no Dice to compare, so each split needs one of the others."""
        return "mask" if case.mask else "empty"

    def propose(self, model: Predictor, case: Case, clip: Clip) -> tuple[NDArray[np.uint8], dict[str, Any]]:
        classes = model.predict(model.prepare(case)).numpy()
        return classes, {"frames": len(classes), "frames_with_mask": int(classes.any(axis=(1, 2)).sum())}

    @torch.no_grad()
    def doubt(self, model: Predictor, case: Case) -> float:
        """Of the pixels that may be foreground in a few frames, the share that the model is unsure of."""
        frames = model.prepare(case)["image"]
        chosen = np.unique(np.linspace(0, len(frames) - 1, SAMPLED_FRAMES).round().astype(int))
        logits = model.inferer(frames[chosen], model.network)
        if logits.shape[1] == 1:
            logits = torch.cat([torch.zeros_like(logits), logits], dim=1)
        best = logits.softmax(dim=1).max(dim=1)
        unsure = best.values < SURE
        # The hundredth keeps a few stray pixels in an empty sweep from counting as total doubt.
        return float(unsure.sum() / ((unsure | (best.indices > 0)).sum() + unsure.numel() / 100))

    def saved(self, case: Case, clip: Clip) -> NDArray[np.uint8]:
        """The case's classes, empty in the frames that are no labels."""
        classes = np.zeros(clip.frames.shape, np.uint8)
        for index, frame in self._truth(case, clip).items():
            classes[index] = frame
        return classes

    def accept(self, upload: Upload, case: Case, clip: Clip, history: History) -> tuple[NDArray, Label, str]:
        """The mask and label that `upload` makes of `case`'s own, and what to tell the user."""
        frames, before = digest_frames(upload.classes), self._truth(case, clip)
        saved = {index: digest_frames(frame[None])[0] for index, frame in before.items()}
        confirmed = _confirmed(upload, case)
        review = review_frames(frames, history, saved, marked=bool(confirmed))
        counted = review.painted | review.erased | confirmed
        if not counted and not before:
            raise InputError(
                f"No frame of {case.image} was changed or confirmed, so nothing was saved. Correct a frame, "
                f"or put a dab of the segment '{CHECKED}' in a corner of each that is right."
            )
        # Earlier frames keep their own values, which may tell apart what this task merges.
        earlier = load_labelled_frames(case.mask, clip, case.empty_frames) if before else {}
        values = [0, *(own[0] for own in self.task.labels or [[1]])]
        table = np.array(values, np.min_scalar_type(max(values)))
        labelled = earlier | {i: table[upload.classes[i]] for i in counted if saved.get(i) != frames[i]}
        mask = np.zeros(clip.frames.shape, np.result_type(*{frame.dtype for frame in labelled.values()}))
        for index, frame in labelled.items():
            mask[index] = frame
        empty = [index for index, frame in sorted(labelled.items()) if not frame.any()]
        groups = {
            "Corrected": review.painted,
            "Erased": review.erased,
            "Confirmed": confirmed,
            "Kept from before": before.keys() - counted,
        }
        notes = [f"{name}: frames {list_frames(own)}." for name, own in groups.items() if own]
        if review.cleared:
            notes.append(f"The proposal was cleared, so empty frames count only with a dab of '{CHECKED}'.")
        return mask, Label(empty_frames=empty, painted=len(empty) < len(labelled)), " ".join(notes)

    def _truth(self, case: Case, clip: Clip) -> dict[int, NDArray[np.uint8]]:
        sample: dict[Any, Any] = {"image": clip, "mask": case.mask, **case.hints}
        try:
            return LoadMaskd(labels=self.task.labels)(sample)["truth"] if case.label else {}
        except UnusableClipError:  # The manifest names a mask with nothing painted.
            return {}


def _confirmed(upload: Upload, case: Case) -> set[int]:
    """Slicer's brush takes pixels from other segments, so a mark on the bone would leave a hole in it."""
    confirmed = set(np.flatnonzero(upload.marks.any(axis=(1, 2))).tolist())
    for index in sorted(confirmed):
        mark = upload.marks[index]
        if mark.mean() > LARGEST_MARK or upload.classes[index][binary_dilation(mark)].any():
            raise InputError(
                f"In frame {index + 1} of {case.image}, '{CHECKED}' is large or touches another segment, and "
                "may hide a part of it. Nothing was saved. Undo it, and put a small dab in a corner."
            )
    return confirmed
