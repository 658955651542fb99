"""The error that users can act on."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ussl_monai.io.atomic import NO_ROOM

EXPORT_AGAIN = "Copy or export it again"


class InputError(ValueError):
    """A file or setting that cannot be used. The message names it, the cause and the next step."""


class NewerFormatError(InputError):
    def __init__(self, file: Path) -> None:
        super().__init__(f"{file} was written by a newer ussl_monai. Upgrade the package.")


class Refusal(Exception):
    """Why a reader gives up on a stream. `reading` adds the file's name and makes it an `InputError`."""

    def __init__(self, cause: str, remedy: str = EXPORT_AGAIN) -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy


class NotAClip(Refusal):
    """A sound file of another kind, which a folder search passes over."""


class CutShort(Refusal):
    """The file ends before its own structure does."""

    def __init__(self) -> None:
        super().__init__("the file is cut short")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn any failure to read `path` into a one-line `InputError`."""
    try:
        yield
    except NewerFormatError:
        raise
    except Exception as error:  # Parsers and codecs answer damaged bytes with every exception type there is.
        refusal = _as_refusal(error)
        message = f"{path}: {refusal.cause}. {refusal.remedy}."
        raise InputError(" ".join(message.splitlines())) from error


def _as_refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case FileNotFoundError() | NotADirectoryError():
            return Refusal("there is no such file", "Check the path")
        case IsADirectoryError():
            return Refusal("this is a folder", "Name a file in it")
        case PermissionError():
            return Refusal("permission to read it is denied", "Ask for read access, or work on a copy")
        case MemoryError():
            return Refusal("it does not fit in memory", "Export a shorter clip, or free some memory")
    detail = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return Refusal(f"the file is damaged or cut short ({detail[:120]})")


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """An error and those beneath it. MONAI wraps whatever a transform or a config raises."""
    while error is not None:
        yield error
        error = error.__cause__


def short_message(error: BaseException) -> str | None:
    """All that a user needs to see of an error, or None for a fault that deserves its traceback."""
    for cause in causes(error):
        if isinstance(cause, InputError | OSError):
            text = str(cause)
            if isinstance(cause, OSError) and cause.errno in NO_ROOM:
                text = f"Cannot write {cause.filename or 'the results'}: {cause.strerror}. Free some space."
            return " ".join([f"Error: {text}", *getattr(cause, "__notes__", ())])
    return None
