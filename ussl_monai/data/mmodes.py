"""The lung bundle's samples: M-modes of prepared clips."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch.utils.data import Dataset

from ussl_monai.data.manifest import Record
from ussl_monai.data.prepare import Prepared, nothing_usable, stack_fields
from ussl_monai.data.task import Task
from ussl_monai.transforms import Segment, Source


@dataclass(frozen=True)
class PreparedClip(Prepared):
    """Its stack has each M-mode's `line` too. `sources`, one for each usable segment, are not cached."""

    unit = "segments"

    segments: tuple[Segment, ...] = ()
    sources: tuple[Source, ...] = field(default=(), repr=False)

    @classmethod
    def from_output(cls, record: Record, output: dict[str, Any]) -> Self:
        stack = stack_fields(image=output["image"], line=output["line"])
        return cls(record, stack=stack, segments=output["segments"], sources=output["sources"])

    @classmethod
    def from_index(cls, record: Record, stack: Path, index: Any) -> Self:
        return cls(record, stack=stack, segments=tuple(Segment(**segment) for segment in index))

    def index(self) -> object:
        return [asdict(segment) for segment in self.segments]

    @property
    def usable(self) -> list[Segment]:
        return [segment for segment in self.segments if segment.count]

    @property
    def to_predict(self) -> list[int]:
        return [segment.first for segment in self.usable]

    @property
    def problems(self) -> list[str]:
        parts = [
            f"segment {s.start_s:g} to {s.end_s:g} s only: {s.problem}" for s in self.segments if s.problem
        ]
        return super().problems + parts


class PairDataset(Dataset):
    """One positive pair for each segment: two distinct M-modes, drawn anew each time (section 3.2.2).

    A sample has `image` (2, 1, H, W) and `line` (2,).
    """

    def __init__(self, clips: Sequence[PreparedClip]) -> None:
        self.segments = [(clip, segment) for clip in clips for segment in clip.usable]
        if len(self.segments) < 2:
            raise nothing_usable("train", clips, "at least two usable segments. Add clips.")

    def __len__(self) -> int:
        return len(self.segments)

    def __getitem__(self, index: int) -> dict[str, torch.Tensor]:
        clip, segment = self.segments[index]
        # Torch's generator, which loader workers seed apart. A line one column wide pairs with itself.
        ranks = np.resize(torch.randperm(segment.count)[:2].numpy(), 2)
        return {name: torch.from_numpy(values) for name, values in clip.read(segment.first + ranks).items()}


class LabelledDataset(Dataset):
    """The brightest M-mode of each segment, in the clips' order: `image` (1, H, W), `line` and `label` (1,).

    Args:
        name: The split, for messages.
        oversample: Take this many of the brightest from each minority-class segment (section 3.3.3),
            unless that would leave the classes further from even.
        views: Make each sample any one of this many of the brightest, drawn anew each time.
        both_classes: Refuse clips of one class only.
    """

    def __init__(
        self,
        clips: Sequence[PreparedClip],
        task: Task,
        name: str,
        *,
        oversample: int = 1,
        views: int = 1,
        both_classes: bool = True,
    ) -> None:
        segments = [(clip, s, task.target(str(clip.record.label))) for clip in clips for s in clip.usable]
        counts = [sum(target == value for *_, target in segments) for value in (0, 1)]
        if not segments:
            raise nothing_usable(name, clips, "a usable labelled clip. Add some, or check the split column.")
        if both_classes and 0 in counts:
            missing = task.class_names[counts.index(0)]
            advice = "Label more patients, or choose the splits in the manifest's split column."
            raise nothing_usable(name, clips, f"a usable one labelled '{missing}'. {advice}")

        minority = counts.index(min(counts))
        helps = oversample * min(counts) ** 2 < max(counts) ** 2
        self.views = views
        self.samples = [
            (clip, segment, rank, target)
            for clip, segment, target in segments
            for rank in range(min(oversample if helps and target == minority else 1, segment.count))
        ]

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> dict[str, torch.Tensor]:
        clip, segment, rank, target = self.samples[index]
        if self.views > 1:
            rank = int(torch.randint(min(self.views, segment.count), ()))
        sample = {
            name: torch.from_numpy(values)[0] for name, values in clip.read([segment.first + rank]).items()
        }
        return sample | {"label": torch.tensor([float(target)])}
