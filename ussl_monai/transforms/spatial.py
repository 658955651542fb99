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

        # One axis after the other is `grid_sample`'s result in a third of its time.
        *rows, share = _neighbours(top, height, images.shape[2])
        planes = torch.arange(images.shape[:2].numel(), device=images.device).view(*images.shape[:2], 1, 1)
        pairs = torch.stack(rows, dim=-1) + images.shape[2] * planes[..., None]  # (B, C, 1, H, 2)
        weights = torch.stack([1 - share, share], dim=-1).expand(pairs.shape)
        images = functional.embedding_bag(
            pairs.view(-1, 2), images.flatten(0, 2), per_sample_weights=weights.reshape(-1, 2), mode="sum"
        ).view(images.shape)
        *columns, share = _neighbours(left, width, images.shape[3])
        before, after = (images.gather(3, index.expand(images.shape)) for index in columns)
        return before.lerp_(after, share)


def _neighbours(start: torch.Tensor, length: torch.Tensor, size: int) -> tuple[torch.Tensor, ...]:
    """At `size` even steps over a share of an axis: the two nearest pixels, and the second's weight."""
    steps = torch.arange(0.5, size, device=start.device)
    places = (start * size - 0.5 + length * steps).clamp_(0, size - 1)  # (B, 1, 1, size)
    first = places.long()
    return first, (first + 1).clamp_(max=size - 1), places - first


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
        for taps, axis in zip(self.kernel, (2, 3), strict=True):
            if taps == 1:
                continue
            before, after = (taps - 1) // 2, taps // 2
            offsets = torch.arange(-before, after + 1, device=images.device)
            weights = torch.softmax(-0.5 * (offsets / draws["sigma"]) ** 2, dim=3)
            # Denormal weights, far out on a narrow Gaussian, slow a CPU several times over.
            first, *others = functional.hardshrink(weights, 1e-9).split(1, dim=3)
            padding = (0, 0, before, after) if axis == 2 else (before, after, 0, 0)
            padded, size = functional.pad(images, padding, mode="reflect"), images.shape[axis]
            # A grouped convolution would be compiled anew for each number of images.
            images = padded.narrow(axis, 0, size) * first
            for shift, weight in enumerate(others, 1):
                images.addcmul_(padded.narrow(axis, shift, size), weight)
        return images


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
