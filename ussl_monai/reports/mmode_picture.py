"""A cached M-mode as a picture for a page, plain or under its Grad-CAM map."""

import matplotlib
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from ussl_monai.data import PreparedClip
from ussl_monai.reports.page import picture_uri

SIZE, OPACITY = (280, 320), 0.6


def read_mmode(clip: PreparedClip, segment: int) -> torch.Tensor:
    """The M-mode (1, H, W) that a usable segment's prediction is made from."""
    return torch.from_numpy(clip.read([clip.to_predict[segment]])["image"][0]).float()


def draw_mmode(mmode: torch.Tensor, heat: NDArray[np.float32] | None = None) -> str:
    """A data URI. Time runs to the right, and depth downward."""
    colours = mmode[0, ..., None].expand(-1, -1, 3).numpy()
    if heat is not None:
        cover = OPACITY * heat[..., None]
        colours = (1 - cover) * colours + cover * 255 * matplotlib.colormaps["inferno"](heat)[..., :3]
    picture = Image.fromarray(colours.clip(0, 255).astype(np.uint8))
    return picture_uri(picture.resize(SIZE, Image.Resampling.BICUBIC))
