"""The paper's pretraining augmentation from torchvision's v2 transforms."""

import torch
from torchvision.transforms import v2


def pretraining_augmentation() -> v2.Compose:
    """The nearest equivalent of each of the seven steps, for one uint8 image (1, H, W)."""
    speckle = v2.Lambda(lambda image: image * (1 + 0.1 * torch.rand(()) * torch.randn_like(image)))
    return v2.Compose(
        [
            v2.RandomApply([v2.RandomResizedCrop(128, scale=(0.08, 1))], 0.8),
            v2.RandomHorizontalFlip(),
            v2.ToDtype(torch.float32, scale=True),
            v2.RandomApply([v2.GaussianBlur((11, 1))], 0.5),
            v2.RandomApply([v2.GaussianNoise(sigma=0.05)], 0.5),
            v2.RandomApply([speckle], 0.5),
            v2.RandomApply([v2.ColorJitter(brightness=0.4, contrast=0.4)], 0.8),
        ]
    )
