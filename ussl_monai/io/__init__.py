"""A file becomes a `Clip`; masks go in and out on its grid."""

from ussl_monai.io.clip import PHANTOM_MANUFACTURER, Clip, Header
from ussl_monai.io.errors import InputError
from ussl_monai.io.folder import find_clips
from ussl_monai.io.grid import Grid
from ussl_monai.io.labels import read_label_descriptions
from ussl_monai.io.mask import read_mask
from ussl_monai.io.read import read_clip, read_header
from ussl_monai.io.write import write_mask, write_volume

__all__ = [
    "PHANTOM_MANUFACTURER",
    "Clip",
    "Grid",
    "Header",
    "InputError",
    "find_clips",
    "read_clip",
    "read_header",
    "read_label_descriptions",
    "read_mask",
    "write_mask",
    "write_volume",
]
