"""Which frames of a submitted sweep are the user's own work.

A client does not say which proposal it started from, if any, so that is judged from the frames themselves.
Doubt never makes a label: a frame that could be a guess is left out.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ussl_monai.apps.label.store import History


@dataclass(frozen=True)
class Review:
    """Frame indices. `cleared` says that the proposal was thrown away, and its frames were not judged."""

    painted: set[int]
    erased: set[int]
    cleared: bool


def painted_by_user(frames: Sequence[str], history: History) -> set[int]:
    """The painted frames that no model ever proposed. `frames` are digests."""
    guesses = [proposal.frames for proposal in history.proposals]
    return {i for i, frame in enumerate(frames) if frame and all(frame != guess[i] for guess in guesses)}


def review_frames(frames: Sequence[str], history: History, saved: dict[int, str], *, marked: bool) -> Review:
    """`saved` has the digests of the frames that are labels already. `marked`: some frame is confirmed."""
    painted = painted_by_user(frames, history)
    # A guess that is still there shows which proposal the user had, unless it came back as a saved label.
    guessed = {i for i, frame in enumerate(frames) if frame and i not in painted and saved.get(i) != frame}
    starts = [
        proposal.frames
        for proposal in history.proposals
        if proposal.file in history.shown or any(frames[i] == proposal.frames[i] for i in guessed)
    ]
    kept = [sum(frames[i] == start[i] for i in guessed) for start in starts]
    likeliest = [start for start, count in zip(starts, kept, strict=True) if count == max(kept)]
    empty = {i for i, frame in enumerate(frames) if not frame}
    in_view = {i: frame for i, frame in enumerate(history.in_view) if frame}
    # Erasing a guess says nothing of a label that the guess had hidden.
    hidden = {i for i, frame in saved.items() if frame and i not in in_view}
    erased = {i for i in empty - hidden if likeliest and all(start[i] for start in likeliest)}
    # Someone else may have the clip open too, and they would send none of this client's own frames.
    returned = {i for i, frame in in_view.items() if frames[i] == frame}
    gone = empty & in_view.keys()
    if not (returned & painted or (returned and not guessed) or not (any(frames) or marked)):
        gone = set()
    withdrawn = {i for i in gone if saved.get(i) == in_view[i]}
    erased = (erased | gone) - withdrawn
    cleared = any(frames) and not guessed and len(erased) > sum(map(bool, frames))
    return Review(painted, withdrawn if cleared else withdrawn | erased, cleared)


def list_frames(indices: set[int] | Sequence[int]) -> str:
    """From 1, as in a manifest's `empty_frames`."""
    return " ".join(str(index + 1) for index in sorted(indices))
