"""Augmentations of grey level.

Images run from 0 to `white` and results are clipped to that range. Amounts are in the images' own
units, and the defaults suit 0 to 255.
"""

from collections.abc import Sequence

import torch

from ussl_monai.transforms.batch import Draws, RandBatchTransform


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
        generator = torch.Generator(images.device).manual_seed(self.noise_seed)
        return torch.randn(images.shape, generator=generator, device=images.device)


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


class RandBrightness(_RandIntensity):
    """Multiply by a factor (step 6)."""

    def __init__(
        self, *, prob: float = 0.8, factor: Sequence[float] = (0.6, 1.4), white: float = 255
    ) -> None:
        super().__init__(prob, white, factor=factor)

    def apply(self, images: torch.Tensor, draws: dict[str, torch.Tensor]) -> torch.Tensor:
        return (images * draws["factor"]).clamp_(0, self.white)


class RandContrast(_RandIntensity):
    """Scale each pixel's distance from its image's mean (step 7)."""

    def __init__(
        self, *, prob: float = 0.8, factor: Sequence[float] = (0.6, 1.4), white: float = 255
    ) -> None:
        super().__init__(prob, white, factor=factor)

    def apply(self, images: torch.Tensor, draws: dict[str, torch.Tensor]) -> torch.Tensor:
        mean = images.mean(dim=(1, 2, 3), keepdim=True)
        return (images - mean).mul_(draws["factor"]).add_(mean).clamp_(0, self.white)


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
