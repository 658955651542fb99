"""From the probabilities of segments to a result for the clip."""

from dataclasses import dataclass
from statistics import fmean

from ussl_monai.data import PreparedClip


@dataclass(frozen=True)
class Verdict:
    """A clip and the positive class's probability in each of its usable segments."""

    clip: PreparedClip
    probabilities: tuple[float, ...]
    threshold: float

    @property
    def probability(self) -> float | None:
        return fmean(self.probabilities) if self.probabilities else None

    @property
    def calls(self) -> list[bool]:
        return [probability >= self.threshold for probability in self.probabilities]

    @property
    def positive(self) -> bool:
        """Segments that disagree count as positive: sliding that comes and goes is a lung point."""
        return any(self.calls)

    def prediction(self, class_names: tuple[str, str]) -> str | None:
        if not self.probabilities:
            return None
        return class_names[self.positive] if len(set(self.calls)) == 1 else "mixed"
