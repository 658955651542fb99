"""A file becomes a `Clip`."""

from ussl_monai.io.clip import PHANTOM_MANUFACTURER, Clip, Header
from ussl_monai.io.errors import InputError

__all__ = ["PHANTOM_MANUFACTURER", "Clip", "Header", "InputError"]
