"""The JSON file beside each set of weights. It names no patient, scan or folder of the data."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from ussl_monai.data import MaskTask, Task
from ussl_monai.io import InputError
from ussl_monai.io.atomic import write_json
from ussl_monai.io.digest import digest_file
from ussl_monai.io.errors import NewerFormatError
from ussl_monai.io.versioned import read_versioned

FORMAT_VERSION = 1
_TASKS = {"lung_sliding": Task, "bone_segmentation": MaskTask}


@dataclass(frozen=True)
class ModelCard:
    """What later stages need to know of a model.

    Attributes:
        architecture: The network's name, and the arguments that build it.
        input_size: An image's (rows, columns).
        settings: Others that later stages must repeat.
        preprocessing: The transforms that it was trained behind, as `describe` gives them.
        parts: The network's top-level modules whose weights the file holds.
        origin: Where its weights first came from: `imagenet` or `random`.
        method: How it was pretrained, if it was.
        task: None for a pretrained encoder.
        phantom: Whether it, or the weights that it started from, learnt from simulated clips.
        validation: Its validation scores and thresholds.
        history: The runs that made it, the earliest first: their counts of data and their settings.
    """

    bundle: str
    architecture: dict[str, Any]
    input_size: list[int]
    settings: dict[str, Any]
    preprocessing: object
    parts: list[str]
    origin: str
    method: str | None
    task: Task | MaskTask | None
    phantom: bool
    recipe: str
    package_version: str
    validation: dict[str, Any] = field(default_factory=dict)
    history: list[dict[str, Any]] = field(default_factory=list)
    format_version: int = FORMAT_VERSION

    @classmethod
    def read(cls, weights: Path) -> Self:
        file = card_of(weights)
        try:
            stored = read_versioned(file, FORMAT_VERSION)
            kind = _TASKS[stored["bundle"]]
            return cls(**stored | {"task": stored["task"] and kind(**stored["task"])})
        except NewerFormatError:
            raise
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{file} is missing or damaged. It describes {weights.name}; copy the two together."
            ) from error

    def write(self, weights: Path) -> None:
        write_json(weights.with_suffix(".json"), asdict(self), durable=True)


def waiting_card(weights: Path, digest: str) -> Path:
    return weights.with_name(f".{weights.stem}-{digest}.json")


def card_of(weights: Path) -> Path:
    """The file beside them, unless an installation was killed between the weights and their card."""
    for file in weights.parent.glob(".*.json"):
        if weights.exists() and file == waiting_card(weights, digest_file(weights)):
            return file
    return weights.with_suffix(".json")
