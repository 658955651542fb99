"""Decoding each clip once."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ussl_monai.data.cases import Case
from ussl_monai.data.describe import cache_key
from ussl_monai.data.prepare import PreparedClip, Preprocessing, prepare_clip
from ussl_monai.data.threads import map_ahead
from ussl_monai.io import InputError
from ussl_monai.io.atomic import replacing, write_json
from ussl_monai.io.digest import digest
from ussl_monai.transforms import Segment


class MModeCache:
    """The output of `preprocessing` on disk, named by the clip's content and the transforms.

    MONAI's `PersistentDataset` names an entry by its path, and loads all of it for each sample.
    Here a sample maps two M-modes out of a clip's hundreds. Deleting the folder loses nothing.
    """

    def __init__(
        self, cache_dir: str | Path, preprocessing: Preprocessing, *, skip_unreadable: bool = False
    ) -> None:
        self.preprocessing = preprocessing
        self.skip_unreadable = skip_unreadable
        self.folder = Path(cache_dir) / "mmodes" / cache_key(preprocessing)[:16]

    def prepare(self, cases: Sequence[Case]) -> list[PreparedClip]:
        """One result for each case, in order."""
        results = map_ahead(self._fetch, cases)
        clips = list(tqdm(results, "Extracting M-modes", len(cases), unit="clip", delay=1, mininterval=1))
        unreadable = [
            f"  {clip.record.image}: {clip.reason}" for clip in clips if clip.status == "unreadable"
        ]
        if unreadable and not self.skip_unreadable:
            advice = (
                f"{len(unreadable)} files cannot be read. Mend or remove them, or add --skip_unreadable true."
            )
            raise InputError("\n".join([advice, *unreadable[:25]]))
        return clips

    def _fetch(self, case: Case) -> PreparedClip:
        index = self.folder / f"{digest(case.digest, case.fps, case.pleura_x)[:32]}.json"
        stack = index.with_suffix(".npy")
        if case.digest and index.exists():
            entry = json.loads(index.read_text(encoding="utf-8"))
            if entry["reason"]:
                return PreparedClip(case, "skipped", entry["reason"])
            if stack.exists():
                return PreparedClip(
                    case, segments=tuple(Segment(**s) for s in entry["segments"]), stack=stack
                )

        clip = prepare_clip(case, self.preprocessing)
        if clip.status == "unreadable" or not case.digest:
            return clip
        if isinstance(clip.stack, np.ndarray):
            with replacing(stack) as scratch:
                np.save(scratch, clip.stack)
        # The index comes last: an entry that a killed run left half made does not exist.
        write_json(index, {"reason": clip.reason, "segments": [asdict(segment) for segment in clip.segments]})
        return self._fetch(case)
