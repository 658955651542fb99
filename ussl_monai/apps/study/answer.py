"""Did pretraining help, and did it halve the labels needed?"""

from collections import Counter
from dataclasses import dataclass, replace
from statistics import fmean

from ussl_monai.apps.study.arms import Arm
from ussl_monai.apps.study.compare import Difference, difference, halving_verdict
from ussl_monai.apps.study.design import Study
from ussl_monai.apps.study.outcomes import count_labels, label_unit, read_record
from ussl_monai.apps.study.scores import Scoreboard

SCORE_NAMES = {"auc": "AUC", "cosine_similarity": "Cosine similarity"}


@dataclass(frozen=True)
class Halving:
    """A pretrained `arm` against a `baseline` with at least twice its share of the labels."""

    arm: Arm
    baseline: Arm
    difference: Difference
    verdict: str


def score_name(score: str) -> str:
    return SCORE_NAMES.get(score, score.capitalize())


def compare_arms(board: Scoreboard) -> dict[Arm, Difference | None]:
    """None where runs failed, or the score needs a class that the data lacks."""
    return {arm: _between(board, arm, arm.baseline) for arm in board.study.arms if arm.pretrain is not None}


def _between(board: Scoreboard, arm: Arm, other: Arm) -> Difference | None:
    score = board.study.scores[0]
    return difference(board.by_seed(arm, score), board.by_seed(other, score))


def fraction(study: Study, arm: Arm) -> float:
    return study.arms[arm]["train"]["label_fraction"]


def curve_of(arm: Arm) -> Arm:
    """Equal for arms that differ in their share of the labels alone."""
    return replace(arm, train={name: value for name, value in arm.train.items() if name != "label_fraction"})


def labels_used(study: Study, arm: Arm) -> float | None:
    """The mean over repeats."""
    counts = [count_labels(study, cell.train) for cell in study.cells if cell.arm == arm and cell.train.done]
    return fmean(counts) if counts else None


def halvings(board: Scoreboard) -> list[Halving]:
    study, found = board.study, []
    for arm, gain in compare_arms(board).items():
        own = labels_used(study, arm) or 0
        # Whole patients or frames are taken, so twice the share can fall a little short of twice the count.
        richer = [
            other
            for other in study.arms
            if curve_of(other) == curve_of(arm.baseline)
            and fraction(study, other) >= 2 * fraction(study, arm)
            and (labels_used(study, other) or 0) >= 1.8 * own
        ]
        if gain and richer:
            baseline = min(richer, key=lambda other: fraction(study, other))
            if fewer := _between(board, arm, baseline):
                exact = fraction(study, baseline) <= 2.1 * fraction(study, arm)
                verdict = halving_verdict(fewer, gain, study.plan.margin, exactly_half=exact)
                found.append(Halving(arm, baseline, fewer, verdict))
    return found


def is_phantom(study: Study) -> bool:
    trained = (read_record(cell.train)["phantom"] for cell in study.cells if cell.train.done)
    return any(case.phantom for case in study.cohorts[0].cases) or any(trained)


def headline(differences: dict[Arm, Difference | None], score: str) -> str:
    known = [found for found in differences.values() if found]
    verdicts, n = Counter(found.verdict for found in known), len(known)
    if not known:
        return "There is no answer yet: no pretrained arm and its baseline could both be scored."
    if n == 1:
        opening = {"better": "Pretraining helped", "worse": "Pretraining did harm"}
        return f"{opening.get(known[0].verdict, 'No clear difference')}: {score_name(score)} {known[0]}."
    if not (verdicts["better"] or verdicts["worse"]):
        return f"No clear difference between pretraining and its baseline in any of the {n} comparisons."
    parts = [f"{word} in {verdicts[key]}" for key, word in _OUTCOMES.items() if verdicts[key]]
    return f"Of {n} comparisons, pretraining {', and '.join(parts)}."


_OUTCOMES = {"better": "helped", "worse": "did harm", "no clear difference": "made no clear difference"}


def caveats(board: Scoreboard, *by_data_set: dict[Arm, Difference | None]) -> list[str]:
    study, plan = board.study, board.study.plan
    known = [found for differences in by_data_set for found in differences.values() if found]
    notes = {
        "Phantom results: the scans are simulated, and the scores have no clinical meaning.": is_phantom(
            study
        ),
        "One seed only: an interval covers the choice of patients and not the luck of training, so another "
        "seed may answer differently. Add --seeds 3.": any(len(found.by_seed) == 1 for found in known),
        "An interval covers both the choice of patients and the spread between seeds.": any(
            len(found.by_seed) > 1 for found in known
        ),
        "The seeds share one pretraining, so their spread leaves out the luck of pretraining.": (
            plan.share_pretraining and len(plan.seeds) > 1
        ),
        f"These are {len(known)} comparisons, with no correction for their number: if pretraining did "
        "nothing, up to one in twenty would still look clear.": len(known) > 2,
        "Scores are on the validation patients, who also chose each model's epoch. They serve to choose "
        "between arms, and are too good as estimates.": plan.split == "val",
        "Folds are pooled. AUC counts only pairs of clips that the same fold's model scored.": (
            plan.folds > 1 and study.scores[0] == "auc"
        ),
        f"{board.left_out} clips or frames that only some arms could score are left out.": board.left_out > 0,
    }
    return [note for note, applies in notes.items() if applies]


def labels_text(study: Study, arm: Arm) -> str:
    count = labels_used(study, arm)
    return "n/a" if count is None else f"{count:.0f} {label_unit(study)}"
