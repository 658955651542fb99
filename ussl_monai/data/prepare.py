"""One input through the preprocessing, whatever becomes of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ussl_monai.data.manifest import Record
from ussl_monai.io import InputError
from ussl_monai.io.errors import causes
from ussl_monai.transforms import Segment, Source, UnusableClipError

Preprocessing = Callable[[dict[str, Any]], dict[str, Any]]


@dataclass(frozen=True)
class PreparedClip:
    """What preprocessing made of an input.

    Attributes:
        status: `ok`; `skipped`, for a clip that the method cannot use; or `unreadable`.
        stack: Its M-modes, in memory or as a file: (N,) records of `mmode` (H, W) and `line`.
        sources: One for each usable segment. The cache does not keep them.
    """

    record: Record
    status: str = "ok"
    reason: str | None = None
    segments: tuple[Segment, ...] = ()
    stack: NDArray[np.void] | Path | None = field(default=None, repr=False)
    sources: tuple[Source, ...] = field(default=(), repr=False)

    @property
    def usable(self) -> list[Segment]:
        return [segment for segment in self.segments if segment.count]

    def read(self, indices: list[int] | NDArray[np.intp]) -> tuple[NDArray, NDArray[np.float32]]:
        """M-modes (n, 1, H, W) and the depth of the pleural line in each, touching no others on disk."""
        stack = np.load(self.stack, mmap_mode="r") if isinstance(self.stack, Path) else self.stack
        if stack is None:
            raise ValueError(f"{self.record.image} has no M-modes: {self.reason}")
        return np.array(stack["mmode"][indices][:, None]), np.array(stack["line"][indices])


def prepare_clip(record: Record, preprocessing: Preprocessing, *, every_column: bool = False) -> PreparedClip:
    sample = {
        "image": record.path,
        "fps": record.fps,
        "pleura_x": record.pleura_x,
        "every_column": every_column,
    }
    try:
        result = preprocessing(sample)
    except Exception as error:
        for cause in causes(error):
            if isinstance(cause, UnusableClipError):
                return PreparedClip(record, "skipped", str(cause))
            if isinstance(cause, InputError):
                return PreparedClip(record, "unreadable", str(cause).removeprefix(f"{record.path}: "))
        raise
    mmodes = np.asarray(result["image"])
    stack = np.empty(len(mmodes), [("mmode", mmodes.dtype, mmodes.shape[1:]), ("line", np.float32)])
    stack["mmode"], stack["line"] = mmodes, result["line"]
    return PreparedClip(record, segments=result["segments"], stack=stack, sources=result["sources"])
