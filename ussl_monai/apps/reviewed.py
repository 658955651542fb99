"""A model under review, with the parts that its bundle's `evaluate.json` gives it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from monai.bundle import ConfigParser

from ussl_monai.apps.bundles import BUNDLES
from ussl_monai.data import Case, Splits
from ussl_monai.io import InputError
from ussl_monai.networks import StoredModel

_BUNDLE, _CONFIG = "lung_sliding", "configs/evaluate.json"


class ReviewedModel:
    """Indexing gives a part of the config, built on first use.

    Args:
        path: A bundle's folder, or a weights file.
        scratch: Stands in for the bundle of weights that lie outside any.
    """

    def __init__(self, path: Path, scratch: Path, settings: Mapping[str, object]) -> None:
        self.path = path.expanduser().absolute()
        weights = self.path / "models/model.pt" if self.path.is_dir() else self.path
        # Before the config is read, since another kind of bundle's would fail in its own words.
        StoredModel.open(weights, _BUNDLE, trained=True)
        root = next((folder for folder in weights.parents if (folder / _CONFIG).is_file()), None)
        self.parser = ConfigParser()
        self.parser.read_config((root or BUNDLES / _BUNDLE) / _CONFIG)
        self.parser.update({**settings, "bundle_root": root or scratch, "weights": weights})

    def __getitem__(self, name: str) -> Any:
        return self.parser.get_parsed_content(name)

    def seen(self) -> list[Case]:
        """Whatever split they are in here: the other model's bundle may have dealt patients otherwise."""
        exposure, split = self["exposure"], self["split"]
        if split != "all" and not exposure.sightings:
            raise InputError(
                f"{self.path}: there is no record of whom this model has seen. Name it where it lies in "
                "its bundle or, for data that neither model can have met, give --split all."
            )
        return exposure.seen(Splits(tuple(replace(c, split=split) for c in self["splits"].cases)), split)


def refuse_unlike(first: ReviewedModel, second: ReviewedModel) -> None:
    """Both must answer one question from the same M-mode. At another size, a map's grain would betray it."""
    one, other = first["model"], second["model"]
    both = f"{first.path} and {second.path}"
    if one.digest == other.digest:
        raise InputError(f"{both} are the same model. Name two different ones.")
    if one.card.task.name != other.card.task.name:
        raise InputError(
            f"{both} have different tasks: '{one.card.task.name}' and '{other.card.task.name}'. "
            "Name two models of one task."
        )
    if one.card.preprocessing != other.card.preprocessing:
        raise InputError(
            f"{both} were trained on differently made M-modes, so their maps would tell them apart. "
            "Name two with the same --mmode_size, --segment_s and preprocessing."
        )
