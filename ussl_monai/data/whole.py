"""Whole inputs, uncached, for inference."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch.utils.data import Dataset

from ussl_monai.data.manifest import Record
from ussl_monai.data.prepare import Prepared, Preprocessing
from ussl_monai.io.threads import map_ahead


class WholeDataset(Dataset):
    """A sample has the prepared `clip`, and as `image` (N, 1, H, W) the images to predict on, if any.

    Args:
        hints: Added to what the preprocessing is given.
    """

    def __init__(
        self,
        data: Sequence[Record],
        transform: Preprocessing,
        kind: type[Prepared],
        hints: Mapping[str, object] | None = None,
    ) -> None:
        self.data = data
        self.transform = transform
        self.kind = kind
        self.hints = hints or {}

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: int) -> dict[str, Any]:
        clip = self.kind.of(self.data[index], self.transform, **self.hints)
        if not clip.usable:
            return {"clip": clip, "image": torch.empty(0, 1, 1, 1)}
        return {"clip": clip, "image": torch.from_numpy(clip.read(clip.to_predict)["image"])}


class ReadAhead:
    """A data set's samples one by one, while threads prepare the next few."""

    def __init__(self, dataset: WholeDataset) -> None:
        self.dataset = dataset

    def __len__(self) -> int:
        return len(self.dataset)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map_ahead(
            self.dataset.__getitem__,
            range(len(self)),
            size=lambda index: self.dataset.data[index].decoded_bytes(),
            threads=torch.get_num_threads(),
        )
