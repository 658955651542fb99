"""95% intervals that resample patients, since one patient's clips or frames are not independent."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, stdtrit

DRAWS, TAIL = 2000, 0.025
# The range of four patients' results misses their population's median more than one time in ten.
FEW_PATIENTS = 5


@dataclass(frozen=True, eq=False)
class Estimate:
    """A score and its value in each draw. Two from the same patients and seed subtract to a paired one.

    Attributes:
        value: None if the score needs a class that has no examples.
        draws: NaN in a draw that lacks such a class.
        patients: How many bear on it; for AUC, those of the scarcer class.
        limits: The least and most that it can be.
        unseen: The range to allow for in patients unlike any in the sample, where resampling is
            known to be overconfident even with many patients.
    """

    value: float | None
    draws: NDArray[np.float64]
    patients: int
    limits: tuple[float, float] = (0, 1)
    unseen: tuple[float, float] | None = None

    def __sub__(self, other: Estimate) -> Estimate:
        value = None if self.value is None or other.value is None else self.value - other.value
        limits = self.limits[0] - other.limits[1], self.limits[1] - other.limits[0]
        return Estimate(value, self.draws - other.draws, min(self.patients, other.patients), limits)

    @property
    def interval(self) -> tuple[float, float] | None:
        """Percentiles of the draws, widened for what a small sample cannot show. None only if `value` is."""
        if self.value is None:
            return None
        n, draws = self.patients, np.append(self.draws[~np.isnan(self.draws)], self.value)
        # Plain percentiles are too close together by the ratio of Student's t to the normal.
        tail = ndtr(np.sqrt(n / (n - 1)) * stdtrit(n - 1, TAIL)) if n > 1 else 0
        low, high = np.quantile(draws, [tail, 1 - tail])
        if unseen := self.limits if n < FEW_PATIENTS or high - low < 1e-9 else self.unseen:
            # A sample of n can well miss a kind of patient this common. For 10 right of 10 the
            # result is the exact binomial interval, 0.69 to 1, where every draw says 1.
            share = 1 - TAIL ** (1 / n)
            low = min(low, self.value + share * (unseen[0] - self.value))
            high = max(high, self.value + share * (unseen[1] - self.value))
        return float(low), float(high)


def average(estimates: Sequence[Estimate]) -> Estimate:
    """Of one score over runs, such as seeds, on the same draws. The interval covers patients, not runs."""
    values = [estimate.value for estimate in estimates if estimate.value is not None]
    return replace(
        min(estimates, key=lambda estimate: estimate.patients),
        value=fmean(values) if len(values) == len(estimates) else None,
        draws=np.mean([estimate.draws for estimate in estimates], axis=0),
    )


class PatientBootstrap:
    """Draws of patients with replacement, kept as counts. They depend on the set of names and the seed alone.

    Args:
        patients: Each example's. Every method takes one value for each example, in this order.
    """

    def __init__(self, patients: Sequence[str], *, draws: int = DRAWS, seed: int = 0) -> None:
        names, self.owners = np.unique(patients, return_inverse=True)
        random, n = np.random.default_rng(seed), len(names)
        self.counts = np.empty((draws, n), np.float32)
        for row in self.counts:
            row[:] = np.bincount(random.integers(n, size=n), minlength=n)

    def mean(self, values: ArrayLike) -> Estimate:
        """Over examples, of a score from 0 to 1 such as Dice. One whose value is None or NaN is left out."""
        values = np.asarray(values, np.float64)
        known, n = ~np.isnan(values), self.counts.shape[1]
        sums = np.bincount(self.owners[known], values[known], n)
        sizes = np.bincount(self.owners[known], minlength=n)
        totals = self.counts @ np.column_stack([sums, sizes]).astype(np.float64)
        value = float(values[known].mean()) if known.any() else None
        return Estimate(value, _ratio(*totals.T), int(np.count_nonzero(sizes)))

    def auc(self, targets: ArrayLike, probabilities: ArrayLike) -> Estimate:
        """The chance that a positive example outranks a negative one. A tie counts half."""
        positive, scores = np.asarray(targets, bool), np.asarray(probabilities, np.float64)
        order = np.argsort(scores[~positive])
        positives, negatives = self.owners[positive], self.owners[~positive][order]
        below, up_to = (
            np.searchsorted(scores[~positive][order], scores[positive], side) for side in ("left", "right")
        )

        def weighted(counts: NDArray) -> NDArray[np.float64]:
            running = np.pad(counts[:, negatives].cumsum(axis=1, dtype=np.float64), ((0, 0), (1, 0)))
            weights = counts[:, positives]
            wins = (weights * (running[:, below] + running[:, up_to])).sum(axis=1) / 2
            return _ratio(wins, weights.sum(axis=1) * running[:, -1])

        patients = min(len(set(positives)), len(set(negatives)))
        value = float(weighted(np.ones_like(self.counts[:1]))[0]) if patients else None
        draws = np.concatenate([weighted(part) for part in np.array_split(self.counts, 20)])
        return Estimate(value, draws, patients, unseen=(0.5, 0.5))

    def classification(
        self, targets: ArrayLike, probabilities: ArrayLike, calls: ArrayLike
    ) -> dict[str, Estimate]:
        """`auc`, `sensitivity`, `specificity` and `accuracy`. `calls` says which were called positive."""
        positive = np.asarray(targets, bool)
        right = np.asarray(calls, bool) == positive
        among = {"sensitivity": positive, "specificity": ~positive, "accuracy": np.ones_like(positive)}
        return {"auc": self.auc(targets, probabilities)} | {
            name: replace(self.mean(np.where(chosen, right, np.nan)), unseen=(0, 1))
            for name, chosen in among.items()
        }


def _ratio(above: NDArray, below: NDArray) -> NDArray[np.float64]:
    return np.divide(above, below, out=np.full(len(above), np.nan), where=below > 0)
