"""Which patients a set of weights has seen. The record stays on the site, apart from the weights."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from ussl_monai.data.cases import Case
from ussl_monai.data.splits import Splits
from ussl_monai.io import InputError
from ussl_monai.io.atomic import write_json

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Sighting:
    """The cases that one run trained on, or chose its model by (`split` is `train` or `val`)."""

    split: str
    root: str
    patients: list[str]
    clips: list[str]


@dataclass(frozen=True)
class Exposure:
    """The sightings behind a set of weights, their ancestors' included, as they bear on data in `root`."""

    root: Path
    sightings: tuple[Sighting, ...] = ()

    @classmethod
    def read(cls, root: Path, site_dir: str | Path, weights_digest: str | None) -> Self:
        """Empty for weights that were not trained in this bundle."""
        file = _file(site_dir, weights_digest)
        if not file.exists():
            return cls(root)
        stored = json.loads(file.read_text(encoding="utf-8"))
        return cls(root, tuple(Sighting(**sighting) for sighting in stored["sightings"]))

    def write(self, site_dir: str | Path, weights_digest: str, **cases_by_split: Sequence[Case]) -> None:
        """Record new weights as having seen all of this, and the given cases."""
        new = (
            Sighting(
                split,
                str(self.root.resolve()),
                sorted({case.patient for case in cases if case.patient}),
                sorted({case.digest for case in cases if case.digest}),
            )
            for split, cases in cases_by_split.items()
        )
        sightings = [asdict(sighting) for sighting in (*self.sightings, *new)]
        write_json(
            _file(site_dir, weights_digest), {"format_version": FORMAT_VERSION, "sightings": sightings}
        )

    def seen(self, splits: Splits, split: str) -> list[Case]:
        """The labelled cases of `split` whose patient the weights have met. Validating twice is no leak.

        A clip is known by its content. An ID counts only within one data set, known by its folder or
        by a clip in common, since two hospitals may both have a patient 1.
        """
        relevant = [s for s in self.sightings if s.split == "train" or split != "val"]
        clips = {clip for sighting in relevant for clip in sighting.clips}
        patients = {case.patient for case in splits.cases if case.patient and case.digest in clips}
        here = {case.digest for case in splits.cases}
        for sighting in relevant:
            if sighting.root == str(self.root.resolve()) or here.intersection(sighting.clips):
                patients.update(sighting.patients)
        return [c for c in splits.of(split, labelled=True) if c.digest in clips or c.patient in patients]

    def refuse_leaks(self, splits: Splits, held_out: Sequence[str] = ("val", "test")) -> None:
        for split in held_out:
            if seen := self.seen(splits, split):
                raise InputError(
                    f"These weights have seen the patients of {len(seen)} {split} clips, such as "
                    f"{seen[0].image}, so scores would be too good. Make the weights again with this "
                    "manifest (train accepts --init imagenet), or put those patients in the train split."
                )


def _file(site_dir: str | Path, weights_digest: str | None) -> Path:
    return Path(site_dir) / "seen" / f"{weights_digest}.json"
