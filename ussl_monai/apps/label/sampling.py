"""Which clip to label next."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

from ussl_monai.apps.label.model import Predictor
from ussl_monai.apps.label.project import Project
from ussl_monai.apps.label.studies import image_id
from ussl_monai.data import Case
from ussl_monai.io import InputError
from ussl_monai.io.digest import digest
from ussl_monai.io.usable import UnusableClipError

STRATEGIES = {
    "uncertain": "The unlabelled clip that the model is least sure of. With no model yet, as random.",
    "random": "An unlabelled clip, of the patients with the fewest labels.",
    "test": "An unlabelled clip of a test patient, to label without the model's help.",
    "revisit": "A clip that is labelled already.",
}
PATIENCE_S = 15

logger = logging.getLogger(__name__)


class Ranking:
    """Scores clips in a thread, which goes on after a request has stopped waiting for it."""

    def __init__(self, score: Callable[[Predictor, Case], float]) -> None:
        self.score = score
        self.doubts: dict[tuple[str, Case], float] = {}
        self._thread: threading.Thread | None = None
        self._stopping = threading.Event()

    def of(self, model: Predictor, cases: Sequence[Case]) -> dict[Case, float]:
        """The doubts that are known within `PATIENCE_S`. A clip that the model cannot judge has -1."""
        self.stop()
        self._stopping.clear()
        self._thread = threading.Thread(target=self._run, args=(model, cases))
        self._thread.start()
        self._thread.join(PATIENCE_S)
        known = ((case, self.doubts.get((model.stored.digest, case))) for case in cases)
        return {case: doubt for case, doubt in known if doubt is not None}

    def stop(self) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join()

    def _run(self, model: Predictor, cases: Sequence[Case]) -> None:
        for case in cases:
            if (key := (model.stored.digest, case)) not in self.doubts and not self._stopping.is_set():
                try:
                    self.doubts[key] = self.score(model, case)
                except InputError, UnusableClipError:
                    self.doubts[key] = -1


class Sampler:
    """A clip that is passed over comes again only after all the others."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.ranking = Ranking(project.kind.doubt)
        self._offered: dict[str, int] = {}
        self._clock = count(1)

    def choose(self, strategy: str) -> dict[str, Any]:
        self.project.studies.scan_if_stale()
        if sample := self._choose(strategy):
            return sample
        self.project.studies.scan()
        return self._choose(strategy)

    def _choose(self, strategy: str) -> dict[str, Any]:
        project = self.project
        cases, doubts = self._candidates(strategy), {}
        if strategy == "uncertain" and project.model.file.exists():
            doubts = self.ranking.of(project.model.get(), cases)
        for case in sorted(cases, key=lambda c: (self._offered.get(c.content, 0), -doubts.get(c, -0.5))):
            self._offered[case.content] = next(self._clock)
            try:
                project.studies.offer(case)
            except (InputError, UnusableClipError) as error:
                logger.warning("Passed over %s: %s", case.image, error)
                continue
            project.store.opened(case)
            ranked = {"uncertainty": doubts.get(case), "ranked": len(doubts)} if doubts else {}
            return {"id": image_id(case), "candidates": len(cases), **ranked}
        return {}

    def _candidates(self, strategy: str) -> list[Case]:
        project, known = self.project, {image_id(case): case for case in self.project.cases()}
        labelled = [case for case in known.values() if project.is_labelled(case)]
        done, labels = {case.content for case in labelled}, Counter(case.patient for case in labelled)
        served = project.studies.served
        if strategy == "revisit":
            names = [name for name, case in served.items() if project.is_labelled(case)]
        else:
            unlabelled = [name for name, case in served.items() if case.content not in done]
            names = [name for name in unlabelled if (known[name].split == "test") == (strategy == "test")]
        names.sort(key=lambda name: (labels[known[name].patient], digest(known[name].content)))
        return [served[name] for name in names]
