"""Decoding each clip once."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from ussl_monai.data.cases import Case
from ussl_monai.data.describe import cache_key
from ussl_monai.data.notes import read_note, remove_leftovers
from ussl_monai.data.prepare import Prepared, Preprocessing
from ussl_monai.io import InputError
from ussl_monai.io.atomic import replacing, write_json
from ussl_monai.io.digest import digest, digest_file, file_stamp
from ussl_monai.io.threads import map_ahead


class Cache[Kind: Prepared]:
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
        remove_leftovers(self.folder)
        found = [self._find(case) for case in cases]
        new = [case for case, clip in zip(cases, found, strict=True) if clip is None]
        results = map_ahead(self._make, new, size=Case.decoded_bytes, threads=torch.get_num_threads())
        made = iter(list(tqdm(results, "Preparing", len(new), unit="clip", delay=1, mininterval=1)))
        clips = [clip or next(made) for clip in found]
        if not self.skip_unreadable:
            refuse_unreadable(clips)
        return clips

    def _index_file(self, case: Case) -> Path | None:
        """None for a case that is not to be cached, or whose files cannot be read."""
        if case.digest and not case.skip:
            with suppress(OSError):
                name = digest(case.digest, case.hints, case.mask and digest_file(case.mask))
                return self.folder / f"{name[:32]}.json"
        return None

    def _find(self, case: Case) -> Kind | None:
        index = self._index_file(case)
        if not index or not (entry := read_note(index)):
            return None
        if entry["reason"]:
            return self.kind(case, "skipped", entry["reason"])
        stack = index.with_suffix(".npy")
        whole = stack.exists() and stack.stat().st_size == entry["bytes"]
        return self.kind.from_index(case, stack, entry["index"]) if whole else None

    def _make(self, case: Case) -> Kind:
        index = self._index_file(case)
        clip = self.kind.of(case, self.preprocessing)
        if not index or clip.status == "unreadable":
            return clip
        # Otherwise the new pixels would be filed under the old content's name.
        if digest(file_stamp(case.path)) != case.stamp or self._index_file(case) != index:
            return self.kind(case, "unreadable", "it changed during this run. Run again.")
        stack, size = index.with_suffix(".npy"), 0
        if isinstance(clip.stack, np.ndarray):
            with replacing(stack) as scratch, scratch.open("wb") as file:
                np.save(file, clip.stack)
                file.flush()
                # After a power cut, a file that was not synced can have its full length and hold zeros.
                os.fsync(file.fileno())
                size = file.tell()
        # The index comes last: an entry that a killed run left half made does not exist.
        write_json(index, {"reason": clip.reason, "index": clip.index(), "bytes": size})
        return clip if clip.reason else self.kind.from_index(case, stack, clip.index())


def refuse_unreadable(clips: Sequence[Prepared]) -> None:
    if lines := [f"  {clip.record.image}: {clip.reason}" for clip in clips if clip.status == "unreadable"]:
        advice = f"Cannot read {len(lines)} of the files. Mend or remove them, or add --skip_unreadable true."
        raise InputError("\n".join([advice, *lines[:25]]))
