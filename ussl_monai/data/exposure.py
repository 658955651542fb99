"""Which patients a set of weights has seen. The record stays on the site, apart from the weights."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

from platformdirs import user_state_path

from ussl_monai.data.cases import Case
from ussl_monai.data.splits import Splits
from ussl_monai.io import InputError
from ussl_monai.io.atomic import replacing, write_json
from ussl_monai.io.digest import digest_file
from ussl_monai.io.versioned import read_versioned

FORMAT_VERSION = 1

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sighting:
    """The cases that one run trained on, or chose its model by (`split` is `train` or `val`).

    Attributes:
        clips, pixels: The cases' `digest` and `pixels`.
        outside: The weights came from another project, which may have its own patient 1.
    """

    split: str
    root: str
    patients: list[str]
    clips: list[str]
    pixels: list[str]
    outside: bool = False

    @property
    def contents(self) -> set[str]:
        return {*self.clips, *self.pixels}


@dataclass(frozen=True)
class Exposure:
    """The sightings behind a set of weights, their ancestors' included, as they bear on data in `root`."""

    root: Path
    sightings: tuple[Sighting, ...] = ()

    @classmethod
    def read(cls, root: Path, site_dir: str | Path, weights: Path | None) -> Self:
        """From this bundle's record, else that of the bundle which holds `weights` or once made them."""
        if weights is None:
            return cls(root)
        name = digest_file(weights)
        near = [
            _file(site, name) for site in (site_dir, *(p / "site" for p in weights.resolve().parents[:3]))
        ]
        for file in (*near, _signpost(name)):
            if file.exists():
                stored = read_versioned(file, FORMAT_VERSION)
                sightings = (Sighting(**sighting) for sighting in stored["sightings"])
                return cls(root, tuple(s if file in near else replace(s, outside=True) for s in sightings))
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
                sorted({case.pixels for case in cases if case.pixels}),
            )
            for split, cases in cases_by_split.items()
        )
        sightings = [asdict(sighting) for sighting in (*self.sightings, *new)]
        name = digest_file(weights)
        file = _file(site_dir, name)
        write_json(file, {"format_version": FORMAT_VERSION, "sightings": sightings}, durable=True)
        # A cluster's home folder may be read-only, and Windows grants links to few users.
        with suppress(OSError), replacing(_signpost(name)) as scratch:
            scratch.symlink_to(file.resolve())

    def seen(self, splits: Splits, split: str) -> list[Case]:
        """The labelled cases of `split` whose patient the weights have met. Validating twice is no leak.

        A patient is known by a clip's content, their ID or their DICOM PatientID. But `all` may be
        another hospital's data, with its own patient 1: there an ID counts only if the folder is the
        same or the two data sets have a clip in common.
        """
        relevant = [s for s in self.sightings if s.split == "train" or split != "val"]
        clips = {clip for sighting in relevant for clip in sighting.contents}
        here = {content for case in splits.cases for content in case.contents}
        known: set[str | None] = set()
        doubtful: set[str | None] = set()
        for sighting in relevant:
            same_data = sighting.root == str(self.root.resolve()) or here & sighting.contents
            same = same_data or not (split == "all" or sighting.outside)
            (known if same else doubtful).update(sighting.patients)
        known |= {c.patient for c in splits.cases if c.patient and (c.contents & clips or c.alias in known)}
        cases = splits.of(split, labelled=True)
        if alike := {c.patient for c in cases if doubtful & {c.patient, c.alias}} - known:
            logger.warning(
                "%d patients here have the ID of one that the model has met, such as '%s'. They are scored "
                "as other people; if they are the same, the scores are too good.",
                len(alike),
                min(map(str, alike)),
            )
        return [case for case in cases if case.contents & clips or case.patient in known]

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


def _signpost(weights_digest: str) -> Path:
    """A link in the user's own folder, which finds the record of weights that were copied elsewhere."""
    return _file(user_state_path("ussl_monai"), weights_digest)
