"""Weights on disk: flat state dicts of tensors, which is all that MONAI's tools can load."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from torch import nn

from ussl_monai.io import InputError
from ussl_monai.io.atomic import replacing
from ussl_monai.io.digest import digest_file
from ussl_monai.networks.card import ModelCard


@dataclass(frozen=True)
class StoredModel:
    """A weights file that a bundle wrote, and its card."""

    file: Path
    card: ModelCard
    digest: str

    @classmethod
    def open(cls, file: str | Path, bundle: str, *, trained: bool = False) -> Self:
        file = Path(file).expanduser()
        if not file.is_file():
            stage = "pretrain" if file.stem == "pretrained" else "train"
            raise InputError(
                f"{file}: there is no such model. Run {stage}.json first, or name a weights file."
            )
        card = ModelCard.read(file)
        if card.bundle != bundle:
            raise InputError(
                f"{file} belongs to the {card.bundle} bundle, not to {bundle}. Name another model."
            )
        if trained and card.task is None:
            raise InputError(f"{file} is pretrained only, and has learnt no task. Run train.json first.")
        return cls(file, card, digest_file(file))

    def load_into(self, network: nn.Module, *, prefix: str = "") -> None:
        """Load, strictly, the tensors whose names start with `prefix`."""
        try:
            state = torch.load(self.file, map_location="cpu", weights_only=True)
            part = {
                name.removeprefix(prefix): value for name, value in state.items() if name.startswith(prefix)
            }
        except Exception as error:  # A damaged archive raises whatever the byte it stumbles on suggests.
            raise InputError(f"{self.file} is damaged or is not a weights file. Copy it again.") from error
        try:
            network.load_state_dict(part)
        except RuntimeError as error:
            raise InputError(
                f"{self.file} does not fit the network in the config; it was saved from "
                f"{self.card.architecture['name']}. Use the network that it was trained with."
            ) from error


def save_weights(file: Path, network: nn.Module, *, parts: Sequence[str] | None = None) -> None:
    """Save the tensors of the modules named in `parts`, or all, in the layout that loads on any device."""
    state: Mapping[str, torch.Tensor] = network.state_dict()
    with replacing(file) as scratch, scratch.open("wb") as stream:
        # Given a stream, torch leaves the file's name out, so equal weights make equal bytes.
        torch.save(
            {
                name: t.cpu().contiguous()
                for name, t in state.items()
                if parts is None or name.split(".")[0] in parts
            },
            stream,
        )


def install(weights: Path, target: Path) -> Path | None:
    """Copy weights and their card to `target`. Returns where the model that stood there is kept."""
    kept = None
    if target.exists() and (old := digest_file(target)) != digest_file(weights):
        kept = target.parent / "previous" / f"{target.stem}-{old[:12]}.pt"
        _copy(target, kept)
    _copy(weights, target)
    return kept


def _copy(weights: Path, target: Path) -> None:
    for suffix in (".json", ".pt"):
        if weights.with_suffix(suffix).exists():
            with replacing(target.with_suffix(suffix)) as scratch:
                shutil.copy2(weights.with_suffix(suffix), scratch)
