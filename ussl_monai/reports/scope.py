"""What an evaluation's report opens with: what was scored, and what was not."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

from ussl_monai.data import Case, Exposure, Inputs, Prepared, Splits
from ussl_monai.networks import StoredModel


@dataclass(frozen=True)
class Scope:
    """An evaluation's model and data."""

    model: StoredModel
    inputs: Inputs
    splits: Splits
    split: str
    exposure: Exposure

    def facts(self, clips: Sequence[Prepared]) -> dict[str, Any]:
        """For `evaluation.html`, once `clips` says what became of each of the split's inputs."""
        scored = [cast(Case, clip.record) for clip in clips if clip.usable]
        problems = [(clip.record.image, problem) for clip in clips for problem in clip.problems]
        if self.split != "all":
            strangers = (case for case in self.splits.cases if case.label and not case.split)
            problems += [(case.image, "in no split; --split all scores it") for case in strangers]
        skipped = defaultdict(list)
        for image, problem in [*problems, *self.inputs.ignored]:
            # What follows in brackets is particular to the file.
            skipped[problem.split(" (")[0]].append(image)
        return {
            "model": self.model,
            "data": self.inputs.root,
            "split": self.split,
            "leak_checked": bool(self.exposure.sightings),
            "files": len(scored),
            "samples": sum(len(clip.usable) for clip in clips),
            "phantom_files": sum(case.phantom for case in scored),
            "unknown_patients": sum(case.patient is None for case in scored),
            "skipped": sorted(skipped.items(), key=lambda item: -len(item[1])),
        }
