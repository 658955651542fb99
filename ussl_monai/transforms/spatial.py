"""Augmentations that move pixels. In an M-mode, rows are depth and columns are time."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from ussl_monai.transforms.batch import Draws, RandBatchTransform


class RandMModeCrop(RandBatchTransform):
    """Crop, and resize to the original size (step 1 of section 3.2.3).

    Called with `line`, the pleural line's depth in each image as a share of its height, the crop
    keeps the line in its own upper half where the image allows, and `max_top` has no say.

    Args:
        area: Share of the image, drawn uniformly.
        aspect: Width over height, both as shares of the image's; log-uniform among those that fit.
        max_top: The deepest top edge, as a share of the height.
    """

    def __init__(
        self,
        *,
        prob: float = 0.8,
        area: Sequence[float] = (0.08, 1.0),
        aspect: Sequence[float] = (3 / 4, 4 / 3),
        max_top: float = 0.5,
    ) -> None:
        super().__init__(prob)
        self.area = area
        self.aspect = aspect
        self.max_top = max_top

    def draw(self, count: int) -> Draws:
        area = self.R.uniform(self.area[0], self.area[1], count)
        low, high = (np.log(np.clip(limit, area, 1 / area)) for limit in self.aspect)
        aspect = np.exp(self.R.uniform(low, high))
        return {
            "width": np.sqrt(area * aspect),
            "height": np.sqrt(area / aspect),
            "across": self.R.random(count),
            "down": self.R.random(count),
        }

    def apply(self, images: torch.Tensor, draws: dict[str, torch.Tensor]) -> torch.Tensor:
        width, height = draws["width"], draws["height"]
        if "line" in draws:
            deepest = torch.minimum(draws["line"] - height / 10, 1 - height).clamp(min=0)
            shallowest = torch.minimum(draws["line"] - height / 2, deepest).clamp(min=0)
        else:
            deepest = (1 - height).clamp(max=self.max_top)
            shallowest = torch.zeros_like(deepest)
        top = shallowest.lerp(deepest, draws["down"])
        left = (1 - width) * draws["across"]

        rows, columns = ((torch.arange(n, device=images.device) + 0.5) / n for n in images.shape[-2:])
        x = 2 * (left + width * columns) - 1  # (B, 1, 1, W)
        y = 2 * (top + height * rows[:, None]) - 1  # (B, 1, H, 1)
        # Interleaves x and y several times faster than `stack`.
        grid = torch.view_as_real(torch.complex(x, y))[:, 0]
        return functional.grid_sample(images, grid, padding_mode="border", align_corners=False)


class RandHorizontalFlip(RandBatchTransform):
    """Mirror left and right, which reverses an M-mode's time (step 2)."""

    def __init__(self, *, prob: float = 0.5) -> None:
        super().__init__(prob)

    def apply(self, images: torch.Tensor, draws: dict[str, torch.Tensor]) -> torch.Tensor:
        return images.flip(-1)


class RandBlur(RandBatchTransform):
    """Gaussian blur, by default along time only (step 3).

    Args:
        kernel: Taps along (rows, columns). An even kernel keeps a tap on the pixel itself, so a
            small sigma shifts nothing.
        sigma: In pixels.
    """

    def __init__(
        self, *, prob: float = 0.5, kernel: Sequence[int] = (1, 10), sigma: Sequence[float] = (0.1, 2.0)
    ) -> None:
        super().__init__(prob)
        self.kernel = kernel
        self.sigma = sigma

    def draw(self, count: int) -> Draws:
        return {"sigma": self.R.uniform(self.sigma[0], self.sigma[1], count)}

    def apply(self, images: torch.Tensor, draws: dict[str, torch.Tensor]) -> torch.Tensor:
        # Images become channels, so that one grouped convolution gives each its own kernel.
        planes = images.flatten(0, 1)[None]
        sigma = draws["sigma"].reshape(-1, 1).repeat_interleave(images.shape[1], dim=0)
        for taps, along_rows in zip(self.kernel, (True, False), strict=True):
            if taps == 1:
                continue
            before, after = (taps - 1) // 2, taps // 2
            offsets = torch.arange(-before, after + 1, device=images.device)
            weights = torch.softmax(-0.5 * (offsets / sigma) ** 2, dim=1)
            # Denormal weights, far out on a narrow Gaussian, slow a CPU several times over.
            weights = functional.hardshrink(weights, 1e-9)
            padding = (0, 0, before, after) if along_rows else (before, after, 0, 0)
            shape = (-1, 1, taps, 1) if along_rows else (-1, 1, 1, taps)
            planes = functional.pad(planes, padding, mode="reflect")
            planes = functional.conv2d(planes, weights.reshape(shape), groups=len(weights))
        return planes.reshape(images.shape)


class RandWarp(RandBatchTransform):
    """Rotate, scale, stretch and shift. What comes in from outside is black, or background in a label.

    Args:
        degrees: The largest rotation either way.
        scale, aspect: Drawn log-uniformly.
        shift: The largest, as a share of the side.
    """

    def __init__(
        self,
        *,
        prob: float = 0.9,
        degrees: float = 15,
        scale: Sequence[float] = (0.8, 1.25),
        aspect: Sequence[float] = (0.85, 1.18),
        shift: float = 0.1,
    ) -> None:
        super().__init__(prob)
        self.degrees = degrees
        self.scale = scale
        self.aspect = aspect
        self.shift = shift

    def draw(self, count: int) -> Draws:
        scale, aspect = (
            np.exp(self.R.uniform(low, high, count)) for low, high in np.log([self.scale, self.aspect])
        )
        across, down = self.R.uniform(-self.shift, self.shift, (2, count))
        angle = np.radians(self.R.uniform(-self.degrees, self.degrees, count))
        zoom_x, zoom_y = scale * np.sqrt(aspect), scale / np.sqrt(aspect)
        return {"angle": angle, "zoom_x": zoom_x, "zoom_y": zoom_y, "across": across, "down": down}

    def apply(self, images: torch.Tensor, draws: dict[str, torch.Tensor]) -> torch.Tensor:
        cos, sin, tall = draws["angle"].cos(), draws["angle"].sin(), images.shape[2] / images.shape[3]
        x = [cos / draws["zoom_x"], -sin * tall / draws["zoom_x"], 2 * draws["across"]]
        y = [sin / tall / draws["zoom_y"], cos / draws["zoom_y"], 2 * draws["down"]]
        matrices = torch.cat([*x, *y], dim=1).reshape(-1, 2, 3)
        grid = functional.affine_grid(matrices, list(images.shape), align_corners=False)
        return functional.grid_sample(images, grid, align_corners=False)
