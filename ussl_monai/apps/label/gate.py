"""Where a round of training starts, and whether its model goes live."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ussl_monai.io.digest import digest_file
from ussl_monai.networks.weights import install

# Below this, a model that has lost most of its knowledge wins too often by chance.
FEWEST_PATIENTS = 5


@dataclass(frozen=True)
class Gate:
    """What was true when the round began.

    Attributes:
        digest: The live model's, or None if there was none.
        scores: The metrics to compare; a later one breaks ties.
        knows_more: Whether the live model has learnt from labels that the server lacks, or may have.
    """

    target: Path
    digest: str | None
    scores: Sequence[str]
    knows_more: bool

    def decide(self, candidate: Path, result: dict[str, Any]) -> tuple[bool, str]:
        """Install `candidate` if it has earned it. Returns whether it is live, and why."""
        new, old = (self._values(result.get(name, {})) for name in ("new", "old"))
        shown = ", ".join(
            f"{name} {now:.3f}" + f" against {before:.3f}" * bool(self.digest)
            for name, now, before in zip(self.scores, new, old, strict=True)
        )
        # Fewer than were labelled, if the method cannot use some clips.
        patients = result["new"]["patients"]
        scores = f"{shown} on {patients} validation patient{'s' * (patients != 1)}"
        scores += " (phantom)" * result["new"]["phantom"]
        current = digest_file(self.target) if self.target.exists() else None
        if current == digest_file(candidate):
            return True, f"The model is unchanged, as are its labels and settings: {scores}."
        if current != self.digest:
            objection = "It was replaced during training; train again."
        elif new < old:
            objection = "It did better than the new one."
        elif self.digest and not any(new):
            objection = "Neither scored at all, so nothing shows that the new one is as good. Label more."
        elif self.knows_more and patients < FEWEST_PATIENTS:
            objection = (
                f"It has learnt from labels that are not here, so replacing it takes {FEWEST_PATIENTS} "
                "validation patients. Label more, or list those labels in the manifest."
            )
        else:
            kept = install(candidate, self.target)
            return True, f"The new model is live: {scores}." + f" The old one is {kept}." * bool(kept)
        return False, f"The old model stays: {scores}. {objection} The new one is in {result['run']}."

    def _values(self, metrics: dict[str, Any]) -> list[float]:
        return [metrics.get(name) or 0 for name in self.scores]
