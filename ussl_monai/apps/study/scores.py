"""Every arm's scores on one data set, from the same draws of its patients."""

import copy
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ussl_monai.apps.study.arms import Arm
from ussl_monai.apps.study.design import BONE_SCORES, Study
from ussl_monai.apps.study.outcomes import Outcome, read_outcomes
from ussl_monai.metrics.bootstrap import Estimate, PatientBootstrap, average


class Scoreboard:
    """Only what all arms scored counts, and a seed of an arm only once all of its folds are done.

    Args:
        data: An index into the study's `cohorts`.
        site: Only this value of the manifest's `site`.
    """

    def __init__(self, study: Study, data: int = 0, site: str | None = None) -> None:
        self.study = study
        cohort = study.cohorts[data]
        self.people = cohort.people
        found: dict[tuple[Arm, int], dict[int, list[Outcome]]] = defaultdict(dict)
        scored: dict[int, list[set[tuple[str, int]]]] = defaultdict(list)
        for cell in study.cells:
            if (job := cell.evaluations[data]).done:
                outcomes = read_outcomes(job, cohort, study.cohorts[0].task)
                outcomes = [o for o in outcomes if site in (None, o.case.site or "")]
                found[cell.arm, cell.seed][cell.fold] = outcomes
                scored[cell.fold].append({(o.case.image, o.frame) for o in outcomes})
        common = {fold: set.intersection(*sets) for fold, sets in scored.items()}
        examples = set().union(*common.values())
        self.examples = len(examples)
        self.left_out = sum(len(set.union(*sets) - common[fold]) for fold, sets in scored.items())
        self.patients = sorted({self.people[image] for image, _ in examples})
        self.estimates: dict[Arm, dict[int, dict[str, Estimate]]] = defaultdict(dict)
        if not examples:
            return
        self._bootstrap = PatientBootstrap(self.patients)
        for (arm, seed), folds in found.items():
            if len(folds) == study.plan.folds:
                kept = [
                    (f, o) for f, own in folds.items() for o in own if (o.case.image, o.frame) in common[f]
                ]
                self.estimates[arm][seed] = self._estimate(kept)

    def by_seed(self, arm: Arm, score: str) -> dict[int, Estimate]:
        return {seed: own[score] for seed, own in self.estimates[arm].items() if own[score].value is not None}

    def mean(self, arm: Arm, score: str) -> Estimate | None:
        return average(list(seeds.values())) if (seeds := self.by_seed(arm, score)) else None

    def _estimate(self, outcomes: Sequence[tuple[int, Outcome]]) -> dict[str, Estimate]:
        owners = np.searchsorted(self.patients, [self.people[o.case.image] for _, o in outcomes])
        bootstrap = _over(self._bootstrap, owners)
        columns = np.array([outcome.values for _, outcome in outcomes]).T
        if self.study.scores == BONE_SCORES:
            return dict(zip(BONE_SCORES, map(bootstrap.mean, columns), strict=True))
        auc = within_folds(bootstrap, np.array([fold for fold, _ in outcomes]), columns[0] > 0, columns[1])
        return bootstrap.classification(*columns) | {"auc": auc}


def within_folds(bootstrap: PatientBootstrap, folds: NDArray, positive: NDArray, scores: NDArray) -> Estimate:
    """AUC over the pairs of clips that one model scored.

    Each fold's model has its own scale of probabilities, so a pair across folds would measure their
    calibration and not their ranking.
    """
    value, pairs = 0.0, 0
    draws, drawn_pairs = np.zeros((2, len(bootstrap.counts)))
    for fold in np.unique(folds):
        own = folds == fold
        auc = _over(bootstrap, bootstrap.owners[own]).auc(positive[own], scores[own])
        sides = [bootstrap.owners[own & side] for side in (positive, ~positive)]
        weights = np.prod([bootstrap.counts[:, side].sum(axis=1, dtype=float) for side in sides], axis=0)
        value += (auc.value or 0) * len(sides[0]) * len(sides[1])
        pairs += len(sides[0]) * len(sides[1])
        draws += np.nan_to_num(auc.draws) * weights
        drawn_pairs += weights
    patients = min(len(set(bootstrap.owners[side])) for side in (positive, ~positive))
    drawn = draws / np.where(drawn_pairs > 0, drawn_pairs, np.nan)
    return Estimate(value / pairs if pairs else None, drawn, patients, unseen=auc.unseen)


def _over(bootstrap: PatientBootstrap, owners: NDArray) -> PatientBootstrap:
    """The same draws, for other examples of its patients."""
    other = copy.copy(bootstrap)
    other.owners = owners
    return other


def outside_boards(study: Study) -> dict[str, Scoreboard]:
    """One for each outside data set or, where its manifest names several sites, for each of those."""
    boards = {}
    for data, cohort in enumerate(study.cohorts[1:], 1):
        alike = sum(other.root.name == cohort.root.name for other in study.cohorts[1:]) > 1
        name = f"{cohort.root.name} ({data})" if alike else cohort.root.name
        sites = sorted({case.site or "" for case in cohort.cases if case.label})
        for site in sites:
            boards[f"{name}: {site or 'no site'}" if len(sites) > 1 else name] = Scoreboard(study, data, site)
    return boards
