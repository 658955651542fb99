"""Torch's files, written whole and read without running any code in them."""

import errno
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from ussl_monai.io import InputError
from ussl_monai.io.atomic import replacing


def save_tensors(file: Path, content: Mapping[str, Any]) -> None:
    # Given a stream, torch leaves the file's name out, so equal content makes equal bytes.
    with replacing(file, durable=True) as scratch, scratch.open("wb") as stream:
        try:
            torch.save(content, stream)
        except RuntimeError as error:
            # Torch's writer trips over a failed write or a Ctrl-C as it closes, and hides them.
            raise error.__context__ or error from None


def load_tensors(file: Path, remedy: str) -> dict[str, Any]:
    try:
        return {**torch.load(file, map_location="cpu", weights_only=True)}
    except Exception as error:  # A damaged archive raises whatever the byte it stumbles on suggests.
        # The remedy for damage may be to delete the file, so a failing disk must not pass for it.
        if isinstance(error, OSError) and error.errno != errno.EINVAL:
            raise
        if isinstance(error, MemoryError) or "allocate memory" in str(error):
            raise InputError(f"{file} does not fit in memory. Free some, and try again.") from error
        raise InputError(f"{file} is damaged or is not a weights file. {remedy}.") from error
