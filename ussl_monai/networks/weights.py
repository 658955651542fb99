"""Weights on disk: flat state dicts of tensors, which is all that MONAI's tools can load."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from filelock import FileLock
from torch import nn

from ussl_monai.io import InputError
from ussl_monai.io.atomic import remove_scratch, replacing
from ussl_monai.io.digest import digest_file
from ussl_monai.networks.card import ModelCard, card_of, waiting_card
from ussl_monai.networks.tensors import load_tensors, save_tensors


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
        state = load_tensors(self.file, "Copy it again")
        part = {name.removeprefix(prefix): value for name, value in state.items() if name.startswith(prefix)}
        try:
            network.load_state_dict(part)
        except RuntimeError as error:
            raise InputError(
                f"{self.file} does not fit the network in the config; it was saved from "
                f"{self.card.architecture['name']}. Use the network that it was trained with."
            ) from error


def save_weights(file: Path, network: nn.Module, *, parts: Sequence[str] | None = None) -> None:
    """Save the tensors of the modules named in `parts`, or all, in the layout that loads on any device."""
    state = network.state_dict()
    chosen = [name for name in state if parts is None or name.split(".")[0] in parts]
    save_tensors(file, {name: state[name].cpu().contiguous() for name in chosen})


def install(weights: Path, target: Path, *, supersedes: str | None = None) -> Path | None:
    """Copy weights and their card to `target`. Returns where the model that stood there is kept.

    Args:
        supersedes: The digest of weights that need not be kept.
    """
    kept = None
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.parent / ".install.lock"):
        if target.exists() and (old := digest_file(target)) not in (digest_file(weights), supersedes):
            kept = target.parent / "previous" / f"{target.stem}-{old[:12]}.pt"
            _copy(target, kept)
        _copy(weights, target)
    return kept


def _copy(weights: Path, target: Path) -> None:
    """Two files cannot be replaced at once, so the card waits under a name that only these weights find."""
    remove_scratch(target.parent)
    card, waiting = card_of(weights), waiting_card(target, digest_file(weights))
    for source, copy in ((card, waiting), (weights, target)):
        if source.exists():
            with replacing(copy, durable=True) as scratch:
                shutil.copyfile(source, scratch)
    if waiting.exists():
        waiting.replace(target.with_suffix(".json"))
