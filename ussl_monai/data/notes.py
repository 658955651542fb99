"""The small files of a cache, which a killed run or a power cut may have left in any state."""

import functools
import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from ussl_monai.io.digest import digest, digest_file

_PACKAGE = Path(__file__).parents[1]
_EXTRACTION_CODE = ("io/*.py", "mmode/*.py", "data/cache.py", "data/cases.py", "data/prepare.py")
_ABANDONED_AFTER_S = 3600


@functools.cache
def code_digest() -> str:
    """Changes with the code that reads files and caches what they hold."""
    return digest([digest_file(path) for part in _EXTRACTION_CODE for path in sorted(_PACKAGE.glob(part))])


def read_note(path: Path) -> Any:
    """None for one that is absent or damaged, which is then made again."""
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except FileNotFoundError, ValueError:
        return None


def remove_leftovers(folder: Path) -> None:
    """Delete the scratch files of killed runs. Recent ones may be a concurrent run's."""
    for scratch in folder.glob(".*"):
        with suppress(OSError):
            if time.time() - scratch.stat().st_mtime > _ABANDONED_AFTER_S:
                scratch.unlink()
