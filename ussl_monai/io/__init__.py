"""A file becomes a `Clip`."""

from ussl_monai.io.clip import PHANTOM_MANUFACTURER, Clip, Header
from ussl_monai.io.errors import InputError
from ussl_monai.io.folder import find_clips
from ussl_monai.io.read import read_clip, read_header

__all__ = ["PHANTOM_MANUFACTURER", "Clip", "Header", "InputError", "find_clips", "read_clip", "read_header"]
