"""The base of augmentations that work on a whole batch at once."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
import torch
from monai.config import NdarrayOrTensor
from monai.data import MetaTensor
from monai.transforms import RandomizableTransform
from monai.utils import convert_to_tensor
from numpy.typing import NDArray

Draws = dict[str, NDArray]


class RandBatchTransform(RandomizableTransform):
    """Takes a batch (B, C, H, W) or one image (C, H, W), on any device, and returns float32.

    Each image draws for itself whether it changes, and by how much. After a call, `chosen` holds
    the indices of those that did and `draws` their parameters.

    Attributes:
        neutral: Draws that change nothing, for a step that costs less than picking its images out.
    """

    neutral: ClassVar[dict[str, float]] = {}

    def __init__(self, prob: float) -> None:
        super().__init__(prob)
        self.chosen: NDArray[np.intp] = np.empty(0, np.intp)
        self.draws: Draws = {}

    def draw(self, count: int) -> Draws:
        """Random parameters for `count` images, one value each."""
        return {}

    @abstractmethod
    def apply(self, images: torch.Tensor, draws: dict[str, torch.Tensor]) -> torch.Tensor:
        """Every image changed, leaving `images` as they are. Each draw has the shape (B, 1, 1, 1)."""

    def randomize(self, data: torch.Tensor) -> None:
        self.chosen = np.flatnonzero(self.R.random(len(data)) < self.prob)
        self.draws = self.draw(len(self.chosen))

    def __call__(  # type: ignore[override]
        self, img: NdarrayOrTensor, randomize: bool = True, **known: NdarrayOrTensor
    ) -> torch.Tensor:
        """`known` has facts about the images, one value each, which `apply` finds among the draws."""
        images = convert_to_tensor(img, dtype=torch.float32, track_meta=False)
        if images.ndim not in (3, 4):
            raise ValueError(f"Expected (C, H, W) or (B, C, H, W), got {tuple(images.shape)}.")
        batch = images.reshape(-1, *images.shape[-3:])
        if randomize:
            self.randomize(batch)
        if self.chosen.size:
            images = self._change(batch, known).reshape(images.shape)
        if isinstance(img, MetaTensor):
            return MetaTensor(images, meta=dict(img.meta), applied_operations=list(img.applied_operations))
        return images

    def _change(self, batch: torch.Tensor, known: dict[str, NdarrayOrTensor]) -> torch.Tensor:
        chosen, draws = self.chosen, self.draws
        if self.neutral:
            chosen, draws = np.arange(len(batch)), {}
            for name, value in self.neutral.items():
                draws[name] = np.full(len(batch), value)
                draws[name][self.chosen] = self.draws[name]
        facts = {name: torch.as_tensor(values).reshape(-1)[chosen] for name, values in known.items()}
        values = {
            name: _send(each, batch, torch.float32).view(-1, 1, 1, 1)
            for name, each in (draws | facts).items()
        }
        if len(chosen) == len(batch):
            return self.apply(batch, values)
        # `index_select` copies whole images, where indexing goes pixel by pixel.
        indices = _send(chosen, batch)
        return batch.index_copy(0, indices, self.apply(batch.index_select(0, indices), values))


class RandEitherOrder(RandBatchTransform):
    """Apply `transforms` forwards to some images and backwards to the others, at even odds."""

    def __init__(self, transforms: Sequence[RandBatchTransform], *, prob: float = 1.0) -> None:
        super().__init__(prob)
        self.transforms = transforms

    def set_random_state(self, seed: int | None = None, state: np.random.RandomState | None = None) -> Self:
        super().set_random_state(seed, state)
        for transform in self.transforms:
            transform.set_random_state(seed=int(self.R.randint(2**31)))
        return self

    def draw(self, count: int) -> Draws:
        # Seeding the parts from a draw lets `randomize=False` repeat them too.
        self.seeds = self.R.randint(2**31, size=len(self.transforms))
        return {"backwards": self.R.random(count) < 0.5}

    def apply(self, images: torch.Tensor, draws: dict[str, torch.Tensor]) -> torch.Tensor:
        for transform, seed in zip(self.transforms, self.seeds, strict=True):
            transform.set_random_state(seed=int(seed))
        backwards, changed = self.draws["backwards"], torch.empty_like(images)
        for group, order in ((~backwards, self.transforms), (backwards, self.transforms[::-1])):
            indices = _send(np.flatnonzero(group), images)
            part = images.index_select(0, indices)
            for transform in order:
                part = transform(part)
            changed.index_copy_(0, indices, part)
        return changed


def _send(values: NdarrayOrTensor, images: torch.Tensor, dtype: torch.dtype | None = None) -> torch.Tensor:
    """To the device of `images`. A blocking copy would wait for all the work that a GPU has queued."""
    return torch.as_tensor(values, dtype=dtype).to(images.device, non_blocking=images.is_cuda)
