"""An evaluation's aggregate scores, tied to the weights that earned them."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self, cast

from ussl_monai.data import Case, MaskTask, Task
from ussl_monai.data.describe import describe
from ussl_monai.data.names import note_names
from ussl_monai.engines.run import Run
from ussl_monai.io.atomic import write_json
from ussl_monai.io.digest import digest
from ussl_monai.io.errors import Refusal, reading
from ussl_monai.metrics.breakdown import NO_SITE
from ussl_monai.reports.scope import Scope

FORMAT_VERSION = 1
SCORECARD = "scorecard.json"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scores:
    """Of a group of patients.

    Attributes:
        examples: Clips, or labelled frames.
        class_patients: For a classifier, how many have a negative clip and how many a positive one.
    """

    patients: int | None
    examples: int | None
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
        content: The same for the same scans, wherever they lie.
    """

    bundle: str
    task: str
    model: str
    phantom: bool
    simulated: bool
    split: str
    content: str
    overall: Scores
    by_site: dict[str, Scores]
    format_version: int = FORMAT_VERSION

    @classmethod
    def read(cls, file: Path) -> Self:
        with reading(file):
            stored = json.loads(file.read_text(encoding="utf-8"))
            if stored["format_version"] != FORMAT_VERSION:
                raise Refusal("a newer ussl_monai wrote it", "Upgrade the package")
            sites = {name: Scores(**own) for name, own in stored["by_site"].items()}
            return cls(**stored | {"overall": Scores(**stored["overall"]), "by_site": sites})


def read_scorecards(site_dir: Path, model: str) -> list[Scorecard]:
    """The latest evaluation of these weights on each data set."""
    files = sorted((site_dir / "scores" / model).glob("[!.]*.json"), key=lambda file: file.stat().st_mtime_ns)
    return list({(card.split, card.content): card for card in map(Scorecard.read, files)}.values())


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
    cases = [cast(Case, clip.record) for clip in run.clips if clip.usable]
    scorecard = Scorecard(
        bundle=card.bundle,
        task=metrics["task"],
        model=scope.model.digest,
        phantom=card.phantom,
        simulated=all(case.phantom for case in cases),
        split=scope.split,
        content=digest(sorted(case.content for case in cases)),
        overall=_scores(metrics, cases, task),
        by_site={
            site: _scores(own, [case for case in cases if (case.site or NO_SITE) == site], task)
            for site, own in metrics["by_site"].items()
        },
    )
    write_json(file, asdict(scorecard))
    name = digest(scope.split, scope.inputs.root, run.settings["manifest"])[:16]
    try:
        write_json(Path(site_dir) / "scores" / scope.model.digest / f"{name}.json", asdict(scorecard))
        note_names(site_dir, scope.inputs.root, scope.splits.cases)
    except OSError as error:  # Several users may evaluate with one read-only bundle.
        logger.warning("%s: %s. A pack's model card will lack these scores.", site_dir, error.strerror)


def _scores(metrics: Mapping[str, Any], cases: Sequence[Case], task: Task | MaskTask) -> Scores:
    values, intervals = {name: metrics[name] for name in metrics["intervals"]}, metrics["intervals"]
    if isinstance(task, MaskTask):
        return Scores(metrics["patients"], metrics["images"], values, intervals)
    classes = ({c.patient or c.image for c in cases if task.target(str(c.label)) == t} for t in (0, 1))
    return Scores(metrics["patients"], metrics["clips"], values, intervals, [len(own) for own in classes])
