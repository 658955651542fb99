"""Which patients a set of weights has seen. The record stays on the site, apart from the weights."""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from ussl_monai.data.cases import Case
from ussl_monai.data.splits import Splits
from ussl_monai.io import InputError
from ussl_monai.io.atomic import write_json
from ussl_monai.io.digest import digest_file

FORMAT_VERSION = 1

logger = logging.getLogger(__name__)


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
    def read(cls, root: Path, site_dir: str | Path, weights: Path | None) -> Self:
        """From this bundle's record, or from that of the bundle which holds `weights`."""
        if weights is None:
            return cls(root)
        name = digest_file(weights)
        for folder in (site_dir, *(parent / "site" for parent in weights.resolve().parents[:3])):
            if (file := _file(folder, name)).exists():
                stored = json.loads(file.read_text(encoding="utf-8"))
                return cls(root, tuple(Sighting(**sighting) for sighting in stored["sightings"]))
        logger.warning("There is no record here of whom %s has seen, so a leak cannot be caught.", weights)
        return cls(root)

    def write(self, site_dir: str | Path, weights: Path, **cases_by_split: Sequence[Case]) -> None:
        """Record new weights as having seen all of this, and the given cases."""
        new = (
            Sighting(
                split,
                str(self.root.resolve()),
                sorted({name for case in cases for name in (case.patient, case.alias) if name}),
                sorted({case.digest for case in cases if case.digest}),
            )
            for split, cases in cases_by_split.items()
        )
        sightings = [asdict(sighting) for sighting in (*self.sightings, *new)]
        write_json(
            _file(site_dir, digest_file(weights)), {"format_version": FORMAT_VERSION, "sightings": sightings}
        )

    def seen(self, splits: Splits, split: str) -> list[Case]:
        """The labelled cases of `split` whose patient the weights have met. Validating twice is no leak.

        A patient is known by a clip's content, their ID or their DICOM PatientID. But `all` may be
        another hospital's data, with its own patient 1: there an ID counts only if the folder is the
        same or the two data sets have a clip in common.
        """
        relevant = [s for s in self.sightings if s.split == "train" or split != "val"]
        clips = {clip for sighting in relevant for clip in sighting.clips}
        here = {case.digest for case in splits.cases}
        known: set[str | None] = set()
        doubtful: set[str | None] = set()
        for sighting in relevant:
            same = split != "all" or sighting.root == str(self.root.resolve()) or here & set(sighting.clips)
            (known if same else doubtful).update(sighting.patients)
        known |= {c.patient for c in splits.cases if c.patient and (c.digest in clips or c.alias in known)}
        cases = splits.of(split, labelled=True)
        if alike := {c.patient for c in cases if doubtful & {c.patient, c.alias}} - known:
            logger.warning(
                "%d patients here have the ID of one that the model has met, such as '%s'. They are scored "
                "as other people; if they are the same, the scores are too good.",
                len(alike),
                min(map(str, alike)),
            )
        return [case for case in cases if case.digest in clips or case.patient in known]

    def refuse_leaks(self, splits: Splits, held_out: Sequence[str] = ("val", "test")) -> None:
        for split in held_out:
            if seen := self.seen(splits, split):
                raise InputError(
                    f"These weights have seen the patients of {len(seen)} {split} clips, such as "
                    f"{seen[0].image}, so scores would be too good. Make the weights again with this "
                    "manifest (train accepts --init imagenet), or put those patients in the train split."
                )


def _file(site_dir: str | Path, weights_digest: str) -> Path:
    return Path(site_dir) / "seen" / f"{weights_digest}.json"
