"""Frozen pictures, whose M-mode is the barcode of absent lung sliding.

A live scan never shows the same picture twice, because its noise is always new. A frozen one does, even when
compression makes it flicker from one frame to the next. So a frame counts as frozen when it has a twin.
"""

import math

import numpy as np

from ussl_monai.mmode.beam import find_beam
from ussl_monai.mmode.sampling import as_clip

NEAREST_TWIN = 5  # Frames. A live video may then show each picture up to six times to reach its frame rate.
FARTHEST_TWIN = 16  # The flicker of a codec's cycle of key frames comes round within this many.
MAX_CHANGED_SHARE = 0.06  # Of the tissue's pixels, between twins: room for a cursor or a blinking mark.
PIXELS = 4000  # About this many are compared, which fixes a share to within a percent.
DARK = 8  # Compression flattens echoes below this grey, live or not.


def is_frozen(frames: np.ndarray, beam: np.ndarray | None = None) -> bool:
    """Whether more than half of uint8 frames (T, H, W) show a frozen picture. A single frame does.

    Only the tissue counts, and not a clock or trace beside it. `beam` is `find_beam(frames)`, for callers
    who have it already.
    """
    frames = as_clip(frames)
    if len(frames) == 1:
        return True
    pixels = _tissue_pixels(frames, find_beam(frames) if beam is None else beam)
    has_twin = np.zeros(len(frames), bool)
    for lag in range(min(NEAREST_TWIN, len(frames) // 2), min(FARTHEST_TWIN + 1, len(frames))):
        # Counting bits is several times faster than counting booleans along an axis.
        changed = np.bitwise_count(np.packbits(pixels[lag:] != pixels[:-lag], axis=1)).sum(axis=1)
        twins = changed <= MAX_CHANGED_SHARE * pixels.shape[1]
        has_twin[lag:] |= twins
        has_twin[:-lag] |= twins
    return bool(has_twin.mean() > 0.5)


def _tissue_pixels(frames: np.ndarray, beam: np.ndarray) -> np.ndarray:
    """The greys (T, N) of a grid of pixels in the beam, or on the whole screen if it shows no beam."""
    region = beam if beam.any() else np.ones_like(beam)
    step = max(1, math.isqrt(np.count_nonzero(region) // PIXELS))
    # Indexing would leave time as the fastest axis, and make each later step slow.
    grid = frames[:, ::step, ::step].reshape(len(frames), -1)
    pixels = grid.compress(region[::step, ::step].ravel(), axis=1)
    lit = pixels.max(axis=0) > DARK
    return pixels.compress(lit, axis=1) if lit.any() else pixels
