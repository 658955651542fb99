"""Which two-class question the labels answer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from ussl_monai.data.manifest import Record
from ussl_monai.data.table import column_name
from ussl_monai.io import InputError
from ussl_monai.io.problems import Problem

SLIDING_COLUMN = "label"
_YES_OR_NO = {"0", "1", "yes", "no", "y", "n", "true", "false"}


@dataclass(frozen=True)
class Task:
    """A manifest column and its two values, in lower case. `negative` is None until labels have been read."""

    column: str
    positive: str
    negative: str | None

    @classmethod
    def from_settings(
        cls, label_column: object, positive_label: object, remembered: Task | None = None
    ) -> Task:
        """What is not given is as a model `remembered` it, or else sliding.

        The command line hands over `1` and `True` as numbers, hence `object`.
        """
        usual = remembered.column if remembered else SLIDING_COLUMN
        column = usual if label_column is None else column_name(str(label_column))
        if positive_label is not None:
            return cls(column, str(positive_label).strip().casefold(), None)
        if remembered:
            return replace(remembered, column=column)
        if column != SLIDING_COLUMN:
            raise InputError(f"Say which value of column '{label_column}' is positive with --positive_label.")
        return cls(column, "absent", "present")

    @property
    def is_sliding(self) -> bool:
        values = (self.positive, self.negative)
        return self.column == SLIDING_COLUMN and (
            values == ("absent", "present") or set(values) <= _YES_OR_NO
        )

    @property
    def class_names(self) -> tuple[str, str]:
        """(negative, positive), as results show them."""
        return ("present", "absent") if self.is_sliding else (str(self.negative), self.positive)

    @property
    def name(self) -> str:
        return "absent lung sliding" if self.is_sliding else f"{self.column} = {self.positive}"

    def target(self, label: str) -> int:
        return int(label.casefold() in (self.positive, self.class_names[1]))

    def problem(self, label: str) -> str | None:
        """What is wrong with a label, as far as can be known yet."""
        if self.negative is None or label.casefold() in (self.positive, self.negative, *self.class_names):
            return None
        if self.is_sliding and label.casefold() in _YES_OR_NO:
            return (
                f"label '{label}' could mean either class; write present or absent, "
                "or name the value that means absent sliding with --positive_label"
            )
        return f"label '{label}' is neither '{self.positive}' nor '{self.negative}'"

    def completed(self, records: Sequence[Record]) -> Self:
        """This task with its negative value taken from the labels: the commonest other one."""
        counts = Counter(record.label.casefold() for record in records if record.label)
        if not counts:
            raise InputError(f"Column '{self.column}' of the manifest has no labels. Fill some in.")
        if self.negative is not None:
            return self
        others = [label for label, _ in counts.most_common() if label != self.positive]
        if self.positive not in counts or not others:
            raise InputError(
                f"Column '{self.column}' needs the positive label '{self.positive}' and one other value, "
                f"but holds: {', '.join(list(counts)[:10])}. Check --positive_label."
            )
        return replace(self, negative=others[0])

    def problems(self, records: Sequence[Record]) -> list[Problem]:
        """All that is wrong with a manifest's labels."""
        try:
            task = self.completed(records)
        except InputError as error:
            return [([], str(error))]
        return [([r.row or 0], fault) for r in records if r.label and (fault := task.problem(r.label))]
