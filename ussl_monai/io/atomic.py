"""Files that appear whole or not at all."""

import errno
import json
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def replacing(path: Path, *, durable: bool = False) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` if the block ends without an error.

    Args:
        durable: Wait for the disk first, so that a power cut cannot leave the name on unwritten blocks.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        if durable:
            wait_for_disk(scratch)
        scratch.replace(path)
    except OSError as error:
        if error.errno in NO_ROOM:
            error.filename, error.filename2 = str(path), None
        raise
    finally:
        scratch.unlink(missing_ok=True)


def wait_for_disk(path: Path) -> None:
    with path.open("r+b") as stream:
        os.fsync(stream)


def remove_scratch(folder: Path) -> None:
    """Delete what killed writers left in `folder`. Nothing else may be writing there."""
    for path in folder.glob(".*"):
        if re.fullmatch(r"\.[0-9a-f]{32}\.\w+", path.name):
            path.unlink()


def write_json(path: Path, content: object, *, durable: bool = False) -> None:
    with replacing(path, durable=durable) as scratch:
        scratch.write_text(json.dumps(content, indent=2, default=str) + "\n", encoding="utf-8")
