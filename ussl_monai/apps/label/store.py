"""Proposals and labels on disk: a folder for each clip, named by its content. Nothing is ever removed."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from ussl_monai.data import Case
from ussl_monai.io import InputError
from ussl_monai.io.atomic import write_json
from ussl_monai.io.errors import NewerFormatError
from ussl_monai.io.versioned import read_versioned

FORMAT_VERSION = 1
RECORD = "record.json"


@dataclass(frozen=True)
class Proposal:
    """`frames` has a digest of each painted frame, and an empty text for each other."""

    file: str
    model: str
    frames: list[str]


@dataclass(frozen=True)
class Label:
    """One submission, merged with the earlier ones.

    Attributes:
        mask: The file with all that counts.
        upload: The file as it was sent.
        value: The class of a lung clip, by name, since a manifest's 0 and 1 can change their sense.
        painted: Whether `mask` has anything in it.
        assisted: Whether the model had proposed anything for the clip by then.
    """

    mask: str = ""
    upload: str = ""
    value: str | None = None
    pleura_x: list[int] | None = None
    empty_frames: list[int] = field(default_factory=list)
    painted: bool = True
    assisted: bool = False
    saved: str = ""
    client: str | None = None


@dataclass(frozen=True)
class History:
    """All that has happened to a clip.

    Attributes:
        image: Its name when last written, for people.
        segments: The classes that its labels were asked for.
        shown: The files of the proposals made since a client last opened it or sent a label.
        in_view: The digests of the frames that a client last sent or recalled, until a proposal or another
            opening takes them off its screen.
        labels: The last one stands.
    """

    image: str
    segments: list[str]
    proposals: list[Proposal] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)
    in_view: list[str] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    format_version: int = FORMAT_VERSION


class Store:
    """For one writer at a time."""

    def __init__(self, root: Path, segments: list[str]) -> None:
        self.root = root
        self.segments = segments
        self.histories = {file.parent.name: self._read(file) for file in root.glob(f"*/{RECORD}")}

    def folder(self, case: Case) -> Path:
        return self.root / case.content

    def history(self, case: Case) -> History:
        return self.histories.get(case.content) or History(case.image, self.segments)

    def label(self, case: Case, *, unaided: bool = False) -> Label | None:
        labels = reversed(self.history(case).labels)
        return next((label for label in labels if not (unaided and label.assisted)), None)

    def labelled(self, case: Case, *, unaided: bool = False) -> Case:
        """The case with its saved label, if it has one, in place of the manifest's."""
        if not (label := self.label(case, unaided=unaided)):
            return case
        mask, bounds = self.folder(case) / label.mask, label.pleura_x
        return replace(
            case,
            label=label.value or str(mask),
            mask=mask if label.painted else None,
            pleura_x=(bounds[0], bounds[1]) if bounds else None,
            empty_frames=tuple(label.empty_frames),
        )

    def opened(self, case: Case, in_view: Sequence[str] = ()) -> None:
        if (history := self.history(case)).shown or history.in_view != list(in_view):
            self._write(case, replace(history, shown=[], in_view=list(in_view)))

    def add_proposal(self, case: Case, proposal: Proposal) -> None:
        history = self.history(case)
        others = [known for known in history.proposals if known.file != proposal.file]
        shown = sorted({*history.shown, proposal.file})
        self._write(case, replace(history, proposals=[*others, proposal], shown=shown, in_view=[]))

    def add_label(self, case: Case, label: Label, sent: list[str]) -> None:
        history = self.history(case)
        self._write(case, replace(history, labels=[*history.labels, label], shown=[], in_view=sent))

    def _write(self, case: Case, history: History) -> None:
        history = replace(history, image=case.image, segments=self.segments)
        write_json(self.folder(case) / RECORD, asdict(history), durable=True)
        self.histories[case.content] = history

    def _read(self, file: Path) -> History:
        try:
            stored = read_versioned(file, FORMAT_VERSION)
            stored["proposals"] = [Proposal(**proposal) for proposal in stored["proposals"]]
            history = History(**stored | {"labels": [Label(**label) for label in stored["labels"]]})
        except NewerFormatError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{file} is damaged. Restore it, or move its folder away.") from error
        if history.labels and history.segments != self.segments:
            raise InputError(
                f"The labels in {self.root} are of {', '.join(history.segments)}, and the bundle's task has "
                f"{', '.join(self.segments)}. Go back to that task, or move the folder away."
            )
        return history
