"""The segmentation bundle's samples: frames of prepared sweeps and stills."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import Dataset

from ussl_monai.data.manifest import Record
from ussl_monai.data.prepare import Prepared, nothing_usable, stack_fields
from ussl_monai.io import InputError
from ussl_monai.transforms import Original


@dataclass(frozen=True)
class PreparedSweep(Prepared):
    """Frames at the network's size. For training, the stack also has `label`: (classes, H, W) of 0 to 255.

    Attributes:
        frames: The stack's rows that are in use.
        original, truth: The source, and the classes (H, W) of each labelled frame. The cache keeps neither.
    """

    unit = "frames"

    frames: tuple[int, ...] = ()
    original: Original | None = field(default=None, repr=False)
    truth: dict[int, NDArray[np.uint8]] = field(default_factory=dict, repr=False)

    @classmethod
    def from_output(cls, record: Record, output: dict[str, Any]) -> Self:
        stack = stack_fields(**{name: output[name] for name in ("image", "label") if name in output})
        frames = tuple(range(len(stack)))
        return cls(
            record, stack=stack, frames=frames, original=output["original"], truth=output.get("truth", {})
        )

    @classmethod
    def from_index(cls, record: Record, stack: Path, index: Any) -> Self:
        return cls(record, stack=stack, frames=tuple(range(index)))

    def index(self) -> object:
        return len(self.frames)

    @property
    def usable(self) -> tuple[int, ...]:
        return self.frames

    @property
    def to_predict(self) -> tuple[int, ...]:
        return self.frames


class FrameDataset(Dataset):
    """Each frame of `sweeps`: `image` (1, H, W) and, if they have them, `label`. `name` is their split.

    Each of the named `classes` must be painted somewhere.
    """

    def __init__(self, sweeps: Sequence[PreparedSweep], name: str, classes: Sequence[str] = ()) -> None:
        self.samples = [(sweep, frame) for sweep in sweeps for frame in sweep.frames]
        if not self.samples:
            raise nothing_usable(name, sweeps, "a usable frame. Add patients, or check the split column.")
        for index, missing in enumerate(classes):
            if not any(sweep.read([frame])["label"][0, index].any() for sweep, frame in self.samples):
                raise InputError(
                    f"No training frame has '{missing}'. Paint some, or choose --labels that exist."
                )

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> dict[str, torch.Tensor]:
        sweep, frame = self.samples[index]
        return {name: torch.from_numpy(values[0]) for name, values in sweep.read([frame]).items()}
