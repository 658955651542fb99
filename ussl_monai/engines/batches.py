"""Moving a batch to the device, and augmenting it there."""

from collections.abc import Callable
from typing import Any

import torch
from monai.engines import PrepareBatch

Batch = dict[str, Any]


class PrepareMModes(PrepareBatch):
    """Gives `image` as float32 and `label`, if there is one.

    `image` is (B, 1, H, W), or (B, 2, 1, H, W) for pairs, whose views are augmented each on its own.
    """

    def __init__(self, transform: Callable[[Batch], Batch] | None = None) -> None:
        self.transform = transform

    def __call__(  # type: ignore[override]
        self, batchdata: Batch, device: str | torch.device | None = None, non_blocking: bool = False
    ) -> tuple[torch.Tensor, torch.Tensor | None]:
        images, labels = (
            batchdata["image"].to(device, non_blocking=non_blocking).float(),
            batchdata.get("label"),
        )
        if self.transform:
            flat = {"image": images.flatten(0, -4), "line": batchdata["line"].flatten()}
            augmented = self.transform(flat)["image"].as_subclass(torch.Tensor)
            images = augmented.unflatten(0, images.shape[:-3])
        return images, None if labels is None else labels.to(device, non_blocking=non_blocking)


class PrepareClip(PrepareBatch):
    """Gives a whole clip's M-modes as float32, and tells `SharingInferer` of any pass that it shares."""

    def __call__(  # type: ignore[override]
        self, batchdata: Batch, device: str | torch.device | None = None, non_blocking: bool = False
    ) -> tuple[torch.Tensor, None, tuple[()], Batch]:
        shared = {"share": batchdata["share"]} if "share" in batchdata else {}
        return batchdata["image"].to(device).float(), None, (), shared


class PrepareFrames(PrepareBatch):
    """Gives frames (B, 1, H, W) as float32, and their target.

    That is `label` as shares of 0 to 1, with the background first if there are several classes.
    With no labels it is the frames themselves, for reconstruction.
    """

    def __init__(self, transform: Callable[[Batch], Batch] | None = None) -> None:
        self.transform = transform

    def __call__(  # type: ignore[override]
        self, batchdata: Batch, device: str | torch.device | None = None, non_blocking: bool = False
    ) -> tuple[torch.Tensor, torch.Tensor]:
        batch = {
            name: values.to(device, non_blocking=non_blocking).float() for name, values in batchdata.items()
        }
        if self.transform:
            batch = {name: values.as_subclass(torch.Tensor) for name, values in self.transform(batch).items()}
        if "label" not in batch:
            return batch["image"], batch["image"]
        shares = batch["label"] / 255
        if shares.shape[1] > 1:
            shares = torch.cat([(1 - shares.sum(dim=1, keepdim=True)).clamp(min=0), shares], dim=1)
        return batch["image"], shares


class PrepareSweep(PrepareBatch):
    """Leaves a whole sweep as bytes on the host, and tells `SweepInferer` where it came from."""

    def __call__(  # type: ignore[override]
        self, batchdata: Batch, device: str | torch.device | None = None, non_blocking: bool = False
    ) -> tuple[torch.Tensor, None, tuple[()], Batch]:
        source = {"original": batchdata["clip"].original, "share": batchdata.get("share")}
        return batchdata["image"], None, (), source
