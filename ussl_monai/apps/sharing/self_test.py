"""A phantom clip through a bundle's own configs: the same numbers at both sites, or something differs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from monai.transforms import Compose
from numpy.typing import NDArray

from ussl_monai.apps.sharing.layout import MODEL, TEST_INPUT, PackInfo
from ussl_monai.apps.sharing.outgoing import open_config
from ussl_monai.io import Clip, InputError, write_volume
from ussl_monai.io.errors import causes
from ussl_monai.networks import ModelCard
from ussl_monai.phantom import simulate_lung, simulate_wrist
from ussl_monai.transforms import LoadClipd

MOST_IMAGES = 8
# A share of the largest output, and a floor. They allow for another processor's rounding.
TOLERANCE, FLOOR = 1e-3, 1e-4


def simulate_input(card: ModelCard) -> Clip:
    if card.bundle == "lung_sliding":
        return simulate_lung(0, sliding=True, seconds=card.settings["segment_s"] + 0.2).clip
    return Clip(simulate_wrist(0, frames=3).clip.frames[1:2])


def write_self_test(folder: Path, info: PackInfo, clip: Clip) -> None:
    (folder / TEST_INPUT).parent.mkdir()
    np.save(folder / TEST_INPUT, clip.frames)
    for name in info.weights:
        with _explained(name):
            np.save((folder / TEST_INPUT).with_stem(name), _compute(folder, name, info.fps))


def run_self_test(folder: Path, info: PackInfo) -> float:
    """Returns the largest difference from the sender's outputs."""
    gaps = []
    for name in info.weights:
        with _explained(name):
            found, expected = _compute(folder, name, info.fps), np.load((folder / TEST_INPUT).with_stem(name))
            gaps.append(float(np.abs(found - expected).max()) if found.shape == expected.shape else np.inf)
            if not is_rounding(gaps[-1], found):
                raise ValueError(f"its results differ from the sender's by up to {gaps[-1]:.3g}")
    return max(gaps)


def is_rounding(gap: float, outputs: NDArray) -> bool:
    """Whether two computations of `outputs` may differ by `gap`. NaN is never rounding."""
    return bool(gap <= TOLERANCE * np.abs(outputs).max() + FLOOR)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A config can raise anything.
        cause = next((c for c in causes(error) if isinstance(c, InputError)), [*causes(error)][-1])
        raise InputError(f"The self-test of {name}.pt failed: {str(cause)[:300].rstrip('.')}.") from None


@torch.no_grad()
def _compute(folder: Path, name: str, fps: float | None) -> NDArray[np.float32]:
    """A model's logits as inference gives them, or an encoder's features as training starts from them."""
    frames = np.load(folder / TEST_INPUT)
    if name == MODEL:
        config = open_config(folder, "inference")
        preprocessing, inferer, network = map(
            config.get_parsed_content, ("preprocessing", "inferer", "network")
        )
        return inferer(preprocess(frames, fps, preprocessing), network).numpy()
    config = open_config(folder, "train", init=name)
    extraction, start, network = map(config.get_parsed_content, ("extraction", "start", "network_def"))
    features = (
        start.load_into(network).eval().encoder(preprocess(frames, fps, Compose([LoadClipd(), extraction])))
    )
    return (features[-1] if isinstance(features, list) else features).numpy()


def preprocess(
    frames: NDArray[np.uint8], fps: float | None, preprocessing: Callable[[dict], Any]
) -> torch.Tensor:
    """The first few of the network's inputs (N, 1, H, W)."""
    with TemporaryDirectory() as scratch:
        write_volume(file := Path(scratch) / "phantom.nii", Clip(frames))
        images = preprocessing({"image": file, "fps": fps})["image"]
    return torch.as_tensor(images[:MOST_IMAGES, None]).float()
