"""Augmentations of grey level.

Images run from 0 to `white` and results are clipped to that range. Amounts are in the images' own
units, and the defaults suit 0 to 255.
"""

import functools
from collections.abc import Sequence
from typing import ClassVar

import torch

from ussl_monai.transforms.batch import Draws, RandBatchTransform


@functools.cache
def _normal_quantiles(device: torch.device) -> torch.Tensor:
    """One for each value of 16 bits. They reach 4.3 standard deviations."""
    return torch.special.ndtri(torch.arange(0.5, 2**16, dtype=torch.float64) / 2**16).float().to(device)


class _RandIntensity(RandBatchTransform):
    """Draws each named parameter uniformly from its range."""

    def __init__(self, prob: float, white: float, **ranges: Sequence[float]) -> None:
        super().__init__(prob)
        self.white = white
        self.ranges = ranges

    def draw(self, count: int) -> Draws:
        self.noise_seed = int(self.R.randint(2**31))
        return {name: self.R.uniform(low, high, count) for name, (low, high) in self.ranges.items()}

    def _noise_like(self, images: torch.Tensor) -> torch.Tensor:
        """Standard normal. Four values from each draw of 64 bits take a third of `randn`'s time on a CPU."""
        generator, count = torch.Generator(images.device).manual_seed(self.noise_seed), images.numel()
        bits = images.new_empty(-(-count // 4), dtype=torch.int64).random_(
            -(2**63), None, generator=generator
        )
        picks = bits.view(torch.uint16)[:count].int()
        return _normal_quantiles(images.device).index_select(0, picks).view(images.shape)


class RandNoise(_RandIntensity):
    """Add Gaussian noise whose mean is random too, unlike `RandGaussianNoise`'s (step 4)."""

    def __init__(
        self,
        *,
        prob: float = 0.5,
        mean: Sequence[float] = (-10, 10),
        sigma: Sequence[float] = (0, 25),
        white: float = 255,
    ) -> None:
        super().__init__(prob, white, mean=mean, sigma=sigma)

    def apply(self, images: torch.Tensor, draws: dict[str, torch.Tensor]) -> torch.Tensor:
        noise = self._noise_like(images).mul_(draws["sigma"]).add_(draws["mean"])
        return noise.add_(images).clamp_(0, self.white)


class RandSpeckle(_RandIntensity):
    """Multiply by Gaussian noise of mean 1 (step 5)."""

    def __init__(self, *, prob: float = 0.5, sigma: Sequence[float] = (0, 0.1), white: float = 255) -> None:
        super().__init__(prob, white, sigma=sigma)

    def apply(self, images: torch.Tensor, draws: dict[str, torch.Tensor]) -> torch.Tensor:
        return self._noise_like(images).mul_(draws["sigma"]).add_(1).mul_(images).clamp_(0, self.white)


class _RandFactor(_RandIntensity):
    neutral: ClassVar = {"factor": 1.0}

    def __init__(
        self, *, prob: float = 0.8, factor: Sequence[float] = (0.6, 1.4), white: float = 255
    ) -> None:
        super().__init__(prob, white, factor=factor)

    def _clip(self, images: torch.Tensor, factor: torch.Tensor) -> torch.Tensor:
        """Those that were not chosen stay as they are, even out of range."""
        slack = torch.where(factor == 1, torch.inf, 0)
        return images.clamp_(min=-slack).clamp_(max=self.white + slack)


class RandBrightness(_RandFactor):
    """Multiply by a factor (step 6)."""

    def apply(self, images: torch.Tensor, draws: dict[str, torch.Tensor]) -> torch.Tensor:
        return self._clip(images * draws["factor"], draws["factor"])


class RandContrast(_RandFactor):
    """Scale each pixel's distance from its image's mean (step 7)."""

    def apply(self, images: torch.Tensor, draws: dict[str, torch.Tensor]) -> torch.Tensor:
        factor = draws["factor"]
        shift = images.mean(dim=(1, 2, 3), keepdim=True) * (1 - factor)
        return self._clip((images * factor).add_(shift), factor)


class RandBrightnessShift(_RandIntensity):
    """Add a share of `white` (section 3.3.3)."""

    def __init__(
        self, *, prob: float = 1.0, shift: Sequence[float] = (-0.1, 0.1), white: float = 255
    ) -> None:
        super().__init__(prob, white, shift=shift)

    def apply(self, images: torch.Tensor, draws: dict[str, torch.Tensor]) -> torch.Tensor:
        return (images + draws["shift"] * self.white).clamp_(0, self.white)


class RandSolarize(_RandIntensity):
    """Invert the upper half of the grey scale, as BYOL does."""

    def __init__(self, *, prob: float = 0.1, white: float = 255) -> None:
        super().__init__(prob, white)

    def apply(self, images: torch.Tensor, draws: dict[str, torch.Tensor]) -> torch.Tensor:
        return torch.minimum(images, self.white - images)


class RandGamma(_RandIntensity):
    """Bend the grey scale by a power, as another scanner's grey map would."""

    def __init__(self, *, prob: float = 0.8, gamma: Sequence[float] = (0.7, 1.4), white: float = 255) -> None:
        super().__init__(prob, white, gamma=gamma)

    def apply(self, images: torch.Tensor, draws: dict[str, torch.Tensor]) -> torch.Tensor:
        return (images / self.white).clamp_(0, 1).pow_(draws["gamma"]).mul_(self.white)


class RandFadeStill(_RandIntensity):
    """Fade what stands still in an M-mode, and leave what moves.

    Two columns of a clip have nearly the same depth profile, which lets pretraining match them without
    looking at motion. Each row's mean over time is drawn toward the image's mean.

    Args:
        keep: The share of the profile's contrast that remains.
    """

    def __init__(self, *, prob: float = 1.0, keep: Sequence[float] = (0, 1), white: float = 255) -> None:
        super().__init__(prob, white, keep=keep)

    def apply(self, images: torch.Tensor, draws: dict[str, torch.Tensor]) -> torch.Tensor:
        profile = images.mean(dim=-1, keepdim=True)
        faded = (1 - draws["keep"]) * (profile - profile.mean(dim=-2, keepdim=True))
        return (images - faded).clamp_(0, self.white)
