"""How a run ends on MONAI's command line: with one message, where a traceback would not help."""

import signal
import sys
import threading
from types import FrameType, TracebackType

from torch import distributed

from ussl_monai.data.processes import is_first
from ussl_monai.io.errors import causes, short_message


def on_command_line() -> bool:
    return getattr(sys.modules["__main__"], "__package__", None) == "monai.bundle"


def shorten_exits() -> None:
    sys.excepthook = _print_error
    threading.excepthook = _print_thread_error
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)


def _stop(number: int, frame: FrameType | None) -> None:
    # A scheduler signals the loader's workers too, and torch would report each as a crash.
    if hasattr(signal, "SIGCHLD"):
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    raise KeyboardInterrupt(number)


def _print_error(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
    if isinstance(error, KeyboardInterrupt):
        if is_first():
            print(
                "Stopped.",
                *getattr(error, "__notes__", ["Run the same command to continue."]),
                file=sys.stderr,
            )
        sys.exit(128 + (error.args[0] if error.args else signal.SIGINT))
    if message := short_message(error) or _explain(error):
        print(message, file=sys.stderr)
    else:
        sys.__excepthook__(kind, error, traceback)


def _explain(error: BaseException) -> str | None:
    for cause in causes(error):
        if isinstance(cause, TypeError) and "unexpected keyword argument" in str(cause):
            return f"Error: {cause}. Check the overrides, and any edits to the config."
        if distributed.is_initialized() and "by peer" in str(cause):
            return "Error: another process of this job has stopped. Its message has the cause."
    return None


def _print_thread_error(report: threading.ExceptHookArgs) -> None:
    """TensorBoard's writer meets a full disk in its own thread, and raises it again in the main one."""
    if not isinstance(report.exc_value, OSError):
        threading.__excepthook__(report)
