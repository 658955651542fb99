"""Paired differences between arms."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean, stdev

from scipy.special import stdtrit

from ussl_monai.metrics.bootstrap import TAIL, Estimate, average


@dataclass(frozen=True)
class Difference:
    """One arm's score less another's, averaged over the seeds that both have.

    Attributes:
        interval: 95%, for the choice of patients and, given several seeds, for the luck of training too.
        patient_interval: For the choice of patients alone.
    """

    score: float
    other: float
    interval: tuple[float, float]
    patient_interval: tuple[float, float]
    by_seed: tuple[float, ...]

    @property
    def value(self) -> float:
        return self.score - self.other

    @property
    def verdict(self) -> str:
        low, high = self.interval
        return "better" if low > 0 else "worse" if high < 0 else "no clear difference"

    def __str__(self) -> str:
        return f"{self.value:+z.3f} (95% interval {self.interval[0]:+z.3f} to {self.interval[1]:+z.3f})"


def difference(ours: Mapping[int, Estimate], theirs: Mapping[int, Estimate]) -> Difference | None:
    """From estimates by seed. The patients' interval and Student's over the seeds add in quadrature."""
    seeds = sorted(ours.keys() & theirs.keys())
    if not seeds:
        return None
    first, second = (average([side[seed] for seed in seeds]) for side in (ours, theirs))
    paired = first - second
    if first.value is None or second.value is None or paired.interval is None:
        return None
    by_seed = tuple((ours[seed] - theirs[seed]).value or 0.0 for seed in seeds)
    n, value, (low, high) = len(seeds), fmean(by_seed), paired.interval
    luck = stdtrit(n - 1, 1 - TAIL) * stdev(by_seed) / math.sqrt(n) if n > 1 else 0
    interval = max(-1, value - math.hypot(value - low, luck)), min(1, value + math.hypot(high - value, luck))
    return Difference(first.value, second.value, interval, paired.interval, by_seed)


def halving_verdict(fewer: Difference, gain: Difference, margin: float, *, exactly_half: bool) -> str:
    """Whether pretraining halved the labels needed.

    Args:
        fewer: A pretrained arm, less the baseline with at least twice its labels.
        gain: The same arm, less the baseline with its own labels.
    """
    if fewer.interval[0] >= -margin:
        # Where the baseline has levelled off, it too would do as well with half the labels.
        return "yes" if gain.verdict == "better" else "as good, but not clearly owing to pretraining"
    if fewer.interval[1] < -margin:
        return "no" if exactly_half else "not by this much; half was not tried"
    return "not shown"
