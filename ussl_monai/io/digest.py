"""Names derived from content."""

import hashlib
import json
from pathlib import Path


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*values: object) -> str:
    """The same for equal JSON-like values in any process, unlike `hash`."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()


def file_stamp(path: Path) -> tuple[str, int, int, int]:
    """Changes whenever the file does. The change time catches tools that restore the modification time."""
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns
