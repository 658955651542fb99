"""Decoding each clip once."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
from tqdm import tqdm

from ussl_monai.data.cases import Case
from ussl_monai.data.describe import cache_key
from ussl_monai.data.prepare import Prepared, Preprocessing
from ussl_monai.data.threads import map_ahead
from ussl_monai.io import InputError
from ussl_monai.io.atomic import replacing, write_json
from ussl_monai.io.digest import digest, digest_file

Kind = TypeVar("Kind", bound=Prepared)


class Cache(Generic[Kind]):
    """The output of `preprocessing` on disk, named by the clip's and mask's content and the transforms.

    MONAI's `PersistentDataset` names an entry by its path, and loads all of it for each sample.
    Here a sample maps one or two images out of a clip's hundreds. Deleting the folder loses nothing.
    """

    def __init__(
        self,
        cache_dir: str | Path,
        preprocessing: Preprocessing,
        kind: type[Kind],
        *,
        skip_unreadable: bool = False,
    ) -> None:
        self.preprocessing = preprocessing
        self.kind = kind
        self.skip_unreadable = skip_unreadable
        self.folder = Path(cache_dir) / kind.unit / cache_key(preprocessing)[:16]

    def prepare(self, cases: Sequence[Case]) -> list[Kind]:
        """One result for each case, in order."""
        results = map_ahead(self._fetch, cases)
        clips = list(tqdm(results, "Preparing", len(cases), unit="clip", delay=1, mininterval=1))
        if not self.skip_unreadable:
            refuse_unreadable(clips)
        return clips

    def _fetch(self, case: Case) -> Kind:
        if case.skip or not case.digest:
            return self.kind.of(case, self.preprocessing)
        name = digest(case.digest, case.hints, case.mask and digest_file(case.mask))[:32]
        index, stack = self.folder / f"{name}.json", self.folder / f"{name}.npy"
        if index.exists():
            entry = json.loads(index.read_text(encoding="utf-8"))
            if entry["reason"]:
                return self.kind(case, "skipped", entry["reason"])
            if stack.exists():
                return self.kind.from_index(case, stack, entry["index"])

        clip = self.kind.of(case, self.preprocessing)
        if clip.status == "unreadable":
            return clip
        if isinstance(clip.stack, np.ndarray):
            with replacing(stack) as scratch:
                np.save(scratch, clip.stack)
        # The index comes last: an entry that a killed run left half made does not exist.
        write_json(index, {"reason": clip.reason, "index": clip.index()})
        return clip if clip.reason else self.kind.from_index(case, stack, clip.index())


def refuse_unreadable(clips: Sequence[Prepared]) -> None:
    if lines := [f"  {clip.record.image}: {clip.reason}" for clip in clips if clip.status == "unreadable"]:
        advice = f"Cannot read {len(lines)} of the files. Mend or remove them, or add --skip_unreadable true."
        raise InputError("\n".join([advice, *lines[:25]]))
