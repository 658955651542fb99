"""ITK-SNAP's colours and names for labels."""

import os
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ussl_monai.io.errors import Refusal, reading

# Labels 0 to 6 in ITK-SNAP
COLOURS = ((0, 0, 0), (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0), (0, 255, 255), (255, 0, 255))
_OTHER_COLOURS = 1 << 24
# Index, red, green, blue, opacity, visibility, mesh visibility, name
_DESCRIPTION = re.compile(r'(\d+)(?:\s+[\d.,eE+-]+){6}\s+"(.*)"')


def label_of_colour(rgb: NDArray[np.uint8]) -> NDArray:
    """(...) labels of (..., 3) colours, each by itself, so that all files of a data set agree.

    ITK-SNAP's colours are 1 to 6, white is 1, a grey is its level, and any other colour is 0x1RRGGBB.
    """
    packed = _pack(rgb)
    labels = np.where(packed == (packed & 0xFF) * 0x010101, packed & 0xFF, packed + _OTHER_COLOURS)
    labels[packed == 0xFFFFFF] = 1
    for label, colour in enumerate(_pack(np.array(COLOURS))):
        labels[packed == colour] = label
    return labels


def _pack(rgb: NDArray) -> NDArray:
    wide = rgb.astype(np.uint32)
    return wide[..., 0] << 16 | wide[..., 1] << 8 | wide[..., 2]


def palette() -> bytes:
    """RGB for labels 0 to 255. Past ITK-SNAP's six, the colours repeat ever darker."""
    cycle, position = np.divmod(np.arange(255), 6)
    shades = np.array(COLOURS[1:])[position] // 255 * (255 - 4 * cycle - 24 * (cycle > 0))[:, None]
    return bytes(3) + shades.astype(np.uint8).tobytes()


def read_label_descriptions(path: str | os.PathLike[str]) -> dict[int, str]:
    """The name of each label but 0 in an ITK-SNAP label description file.

    Raises:
        InputError: If it is another kind of file, or describes a label twice.
    """
    path = Path(path)
    remedy = "Save it from ITK-SNAP with Segmentation > Export Label Descriptions"
    names: dict[int, str] = {}
    with reading(path):
        for number, line in enumerate(path.read_text("utf-8-sig", errors="replace").splitlines(), 1):
            text = line.strip()
            if not text or text.startswith("#"):
                continue
            match = _DESCRIPTION.match(text)
            if match is None:
                raise Refusal(f"line {number} is not an ITK-SNAP label description", remedy)
            label = int(match[1])
            if label in names:
                raise Refusal(f"line {number} describes label {label} again", "Remove one of the two lines")
            names[label] = match[2].strip() or f"Label {label}"
        names.pop(0, None)
        if not names:
            raise Refusal("it describes no label", remedy)
    return names
