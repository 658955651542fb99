"""A bundle's model, as packs and exports take it."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from monai.bundle import ConfigParser

from ussl_monai.apps.sharing.configs import texts
from ussl_monai.apps.sharing.screening import Screen
from ussl_monai.data.describe import describe
from ussl_monai.data.names import known_names
from ussl_monai.io import InputError
from ussl_monai.io.errors import reading
from ussl_monai.networks import ModelCard, StoredModel
from ussl_monai.networks.tensors import load_tensors


def require_new(file: Path) -> None:
    if file.exists() or file.is_symlink():
        raise InputError(f"{file} already exists, and was not changed. Name another --output.")


def open_model(folder: Path, name: str) -> StoredModel:
    if not (folder / "configs" / "inference.json").is_file():
        raise InputError(f"{folder} is not a bundle. Name the folder that holds configs/ and models/.")
    file = folder / "models" / f"{name}.pt"
    return StoredModel.open(
        file, ModelCard.read(file).bundle if file.is_file() else "", trained=name == "model"
    )


def open_config(folder: Path, stage: str, **settings: Any) -> ConfigParser:
    """For its parts, without `initialize` or logging.conf. On the CPU, whose results vary least."""
    parser = ConfigParser()
    with reading(file := folder / "configs" / f"{stage}.json"):
        parser.read_config(str(file))
    parser.update({"bundle_root": str(folder.resolve()), "device": "cpu", **settings})
    return parser


def require_own_preprocessing(config: ConfigParser, model: StoredModel) -> None:
    """An override on the command line stays behind, and the other site would feed the model otherwise."""
    configured = (describe(config.get_parsed_content(part)) for part in ("extraction", "preprocessing"))
    if model.card.preprocessing not in configured:
        raise InputError(
            f"{model.file} was trained behind other preprocessing than inference.json has. "
            f"Edit the bundle's configs to match {model.file.with_suffix('.json').name}."
        )


def site_screen(folder: Path, unedited: Mapping[str, bytes]) -> Screen:
    ordinary = (text for name, content in unedited.items() for text in texts(name, content))
    return Screen(known_names(folder / "site"), ordinary)


def names_in_weights(file: Path) -> list[str]:
    """All the text of a weights file. Torch keeps in it the name that it was saved under."""
    state = load_tensors(file, "Copy it again")
    if not all(type(values) is torch.Tensor and not vars(values) for values in state.values()):
        raise InputError(f"{file} holds more than tensors, so this bundle did not write it. Train again.")
    with reading(file), zipfile.ZipFile(file) as archive:
        return [*map(str, state), *{name.partition("/")[0] for name in archive.namelist()}]
