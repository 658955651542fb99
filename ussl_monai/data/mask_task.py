"""Which of a mask's labels the model learns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ussl_monai.io import InputError, read_label_descriptions


@dataclass(frozen=True)
class MaskTask:
    """The foreground classes.

    Attributes:
        labels: For each class, the mask values that belong to it. None is one class of all that are not 0.
    """

    names: list[str]
    labels: list[list[int]] | None = None

    @classmethod
    def from_settings(
        cls, labels: object, separate: bool, descriptions: str | Path | None, remembered: Self | None = None
    ) -> Self:
        """`labels` are values, or names from the ITK-SNAP file `descriptions`: one, or a list.

        With neither them nor `separate`, the task is the one that a starting model `remembered`.
        """
        named = read_label_descriptions(Path(descriptions).expanduser()) if descriptions else {}
        if labels is None and not separate:
            return remembered or cls(["foreground"])
        if labels is None and not named:
            raise InputError("Separate classes need --labels, such as [1,2], or --label_descriptions.")
        given = named if labels is None else labels if isinstance(labels, list | tuple) else [labels]
        values = sorted({_value(label, named) for label in given})
        if not values:
            raise InputError("--labels is empty. Name at least one, or leave it out.")
        names = [named.get(value, f"label {value}") for value in values]
        if not separate:
            return cls([" + ".join(names)], [values])
        if len(set(names)) < len(names):
            raise InputError(f"{descriptions} gives two labels the same name. Rename one.")
        return cls(names, [[value] for value in values])

    @property
    def channels(self) -> int:
        """The network's outputs: a sigmoid for one class, else a softmax over background and all classes."""
        return 1 if len(self.names) == 1 else 1 + len(self.names)

    @property
    def values(self) -> list[int]:
        """What a predicted mask holds for each class: the users' own label where it is a single one."""
        return [own[0] if len(own) == 1 else 1 for own in self.labels or [[1]]]

    @property
    def name(self) -> str:
        return f"segmentation of {', '.join(self.names)}"


def _value(label: object, named: dict[int, str]) -> int:
    text = str(label).strip()
    if text.isdecimal() and int(text) > 0:
        return int(text)
    for value, name in named.items():
        if name.casefold() == text.casefold():
            return value
    known = f" or one of: {', '.join(named.values())}" if named else "; names need --label_descriptions"
    raise InputError(f"--labels has '{label}', which is not a number above 0{known}.")
