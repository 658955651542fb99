"""One input through the preprocessing, whatever becomes of it."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ussl_monai.data.manifest import Record
from ussl_monai.io import InputError
from ussl_monai.io.usable import failure

Preprocessing = Callable[[dict[str, Any]], dict[str, Any]]


@dataclass(frozen=True)
class Prepared(ABC):
    """What preprocessing made of an input. Each bundle has its own kind.

    Attributes:
        status: `ok`; `skipped`, for an input that the method cannot use; or `unreadable`.
        stack: One record for each image, in memory or as a file, with the field `image` (H, W).
    """

    unit: ClassVar[str]

    record: Record
    status: str = "ok"
    reason: str | None = None
    stack: NDArray[np.void] | Path | None = field(default=None, repr=False)

    @classmethod
    def of(cls, record: Record, preprocessing: Preprocessing, **hints: object) -> Self:
        if record.skip:
            return cls(record, "skipped", record.skip)
        if record.missing:
            return cls(record, "unreadable", record.missing)
        try:
            output = preprocessing({"image": record.path, "mask": record.mask, **record.hints, **hints})
        except Exception as error:
            return cls(record, *failure(error, record.path))
        return cls.from_output(record, output)

    @classmethod
    @abstractmethod
    def from_output(cls, record: Record, output: dict[str, Any]) -> Self: ...

    @classmethod
    @abstractmethod
    def from_index(cls, record: Record, stack: Path, index: Any) -> Self: ...

    @abstractmethod
    def index(self) -> object:
        """What the cache keeps beside the stack, as JSON values."""

    @property
    @abstractmethod
    def usable(self) -> Sequence[object]:
        """The segments or frames that give samples; `unit` names them."""

    @property
    @abstractmethod
    def to_predict(self) -> Sequence[int]:
        """The stack's rows that a prediction is made from: one for each of `usable`."""

    @property
    def problems(self) -> list[str]:
        """Why it, or a part of it, was left out."""
        return [self.reason] if self.reason else []

    def read(self, indices: ArrayLike) -> dict[str, NDArray]:
        """Each field of some records, touching no others on disk. `image` gains a channel: (n, 1, H, W)."""
        stack = np.load(self.stack, mmap_mode="r") if isinstance(self.stack, Path) else self.stack
        if stack is None:
            raise ValueError(f"{self.record.image} has no images: {self.reason}")
        fields = {name: np.asarray(stack[name][np.asarray(indices)]) for name in stack.dtype.names or ()}
        return fields | {"image": fields["image"][:, None]}


def stack_fields(**fields: ArrayLike) -> NDArray[np.void]:
    """Arrays of one length as records, so that one file and one read serve a sample."""
    arrays = {name: np.asarray(values) for name, values in fields.items()}
    stack = np.empty(len(arrays["image"]), [(name, a.dtype, a.shape[1:]) for name, a in arrays.items()])
    for name, values in arrays.items():
        stack[name] = values
    return stack


def nothing_usable(name: str, clips: Sequence[Prepared], needed: str) -> InputError:
    reasons = Counter(str(clip.reason).split(" (")[0] for clip in clips if clip.reason)
    detail = "".join(f"\n  {count} skipped: {reason}" for reason, count in reasons.most_common(5))
    return InputError(f"The {name} split has {len(clips)} clips, and needs {needed}{detail}")
