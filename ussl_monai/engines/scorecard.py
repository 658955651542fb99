"""An evaluation's aggregate scores, tied to the weights that earned them."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self, cast

from ussl_monai.data import Case, MaskTask, Prepared, Task
from ussl_monai.data.describe import describe
from ussl_monai.data.names import note_names
from ussl_monai.engines.run import Run
from ussl_monai.io.atomic import write_json
from ussl_monai.io.digest import digest
from ussl_monai.io.errors import reading
from ussl_monai.io.versioned import read_versioned
from ussl_monai.metrics.breakdown import NO_SITE
from ussl_monai.reports.scope import Scope

FORMAT_VERSION = 1
SCORECARD = "scorecard.json"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scores:
    """Of a group of patients.

    Attributes:
        patients: None if any clip's is unknown, since all of those could be one person's.
        examples: Clips, or labelled frames.
        unscored: Labelled files that were unreadable, or that the method cannot use.
        class_patients: For a classifier, how many have a negative clip and how many a positive one.
    """

    patients: int | None
    examples: int | None
    unscored: int | None
    values: dict[str, float | None]
    intervals: dict[str, list[float] | None]
    class_patients: list[int] | None = None


@dataclass(frozen=True)
class Scorecard:
    """It stays on the site: `by_site` has names, and a group may be a single patient.

    Attributes:
        model: The weights' SHA-256.
        phantom: Whether the model learnt from phantoms.
        simulated: Whether all that was scored is phantoms.
        scans: The digests of what was scored.
    """

    bundle: str
    task: str
    model: str
    phantom: bool
    simulated: bool
    split: str
    scans: list[str]
    overall: Scores
    by_site: dict[str, Scores]
    format_version: int = FORMAT_VERSION

    @classmethod
    def read(cls, file: Path) -> Self:
        with reading(file):
            stored = read_versioned(file, FORMAT_VERSION)
            sites = {name: Scores(**own) for name, own in stored["by_site"].items()}
            return cls(**stored | {"overall": Scores(**stored["overall"]), "by_site": sites})


def read_scorecards(site_dir: Path, model: str) -> list[Scorecard]:
    """Evaluations of these weights on held-out patients, of which no two share a scan.

    A repeat would pass for a second data set, and the difference between two could be one patient's result.
    The test split wins, then the larger, then the later.
    """
    files = (site_dir / "scores" / model).glob("[!.]*.json")
    cards = map(Scorecard.read, sorted(files, key=lambda file: -file.stat().st_mtime_ns))
    kept: list[Scorecard] = []
    for card in sorted(cards, key=lambda card: (card.split != "test", -len(card.scans))):
        if card.split != "val" and all(set(card.scans).isdisjoint(other.scans) for other in kept):
            kept.append(card)
    return kept


def record_scores(
    run: Run, scope: Scope, task: Task | MaskTask, preprocessing: object, site_dir: str | Path
) -> None:
    """Leave a finished evaluation's scorecard in its folder and in the bundle, where it outlasts the folder.

    There is none if the run changed the model's preprocessing or mirroring: its scores are not the model's.
    """
    card, file = scope.model.card, run.folder / SCORECARD
    file.unlink(missing_ok=True)
    settings = {name: run.settings.get(name, value) for name, value in card.settings.items()}
    if (describe(preprocessing), settings) != (card.preprocessing, card.settings):
        return
    metrics = json.loads((run.folder / "metrics.json").read_text(encoding="utf-8"))
    clips = [clip for clip in run.clips if not clip.record.skip]
    cases = [cast(Case, clip.record) for clip in clips if clip.usable]
    scorecard = Scorecard(
        bundle=card.bundle,
        task=metrics["task"],
        model=scope.model.digest,
        phantom=card.phantom,
        simulated=all(case.phantom for case in cases),
        split=scope.split,
        scans=sorted({case.content for case in cases}),
        overall=_scores(metrics, clips, task),
        by_site={
            site: _scores(own, [clip for clip in clips if (clip.record.site or NO_SITE) == site], task)
            for site, own in metrics["by_site"].items()
        },
    )
    write_json(file, asdict(scorecard))
    # Outside data may write its labels otherwise. In the model's own, another column is another question.
    if scope.split != "all" and task != card.task:
        return
    name = digest(scope.split, scope.inputs.root, run.settings["manifest"])[:16]
    try:
        write_json(Path(site_dir) / "scores" / scope.model.digest / f"{name}.json", asdict(scorecard))
        note_names(site_dir, scope.inputs.root, scope.splits.cases)
    except OSError as error:  # Several users may evaluate with one read-only bundle.
        logger.warning("%s: %s. A pack's model card will lack these scores.", site_dir, error.strerror)


def _scores(metrics: Mapping[str, Any], clips: Sequence[Prepared], task: Task | MaskTask) -> Scores:
    values, intervals = {name: metrics[name] for name in metrics["intervals"]}, metrics["intervals"]
    scored = [clip.record for clip in clips if clip.usable]
    patients = metrics["patients"] if all(record.patient for record in scored) else None
    unscored = len(clips) - len(scored)
    if isinstance(task, MaskTask):
        return Scores(patients, metrics["images"], unscored, values, intervals)
    classes = ({r.patient for r in scored if task.target(str(r.label)) == target} for target in (0, 1))
    return Scores(patients, metrics["clips"], unscored, values, intervals, [len(own) for own in classes])
