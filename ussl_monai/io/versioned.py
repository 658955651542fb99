"""The records that users keep from one release to the next."""

import json
from pathlib import Path
from typing import Any

from ussl_monai.io.errors import NewerFormatError


def read_versioned(file: Path, version: int) -> Any:
    """A JSON object whose `format_version` is `version`."""
    stored = json.loads(file.read_text(encoding="utf-8"))
    if stored["format_version"] != version:
        raise NewerFormatError(file)
    return stored
