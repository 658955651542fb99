"""An M-mode as a picture, plain or under its Grad-CAM map."""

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


def colour_mmode(mmode: NDArray, heat: NDArray[np.float32] | None = None) -> NDArray[np.uint8]:
    """RGB (H, W, 3) from grey levels (H, W). Time runs to the right, and depth downward."""
    colours = mmode[..., None].repeat(3, axis=2)
    if heat is not None:
        cover = OPACITY * heat[..., None]
        colours = (1 - cover) * colours + cover * 255 * matplotlib.colormaps["inferno"](heat)[..., :3]
    return colours.clip(0, 255).astype(np.uint8)


def draw_mmode(mmode: torch.Tensor, heat: NDArray[np.float32] | None = None) -> str:
    """A data URI of an M-mode (1, H, W)."""
    picture = Image.fromarray(colour_mmode(mmode[0].numpy(), heat))
    return picture_uri(picture.resize(SIZE, Image.Resampling.BICUBIC))
