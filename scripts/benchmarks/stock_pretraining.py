"""The paper's Barlow Twins recipe from stock MONAI parts, as the benchmark's peer.

It gets every advantage that needs no code of ours: M-modes extracted beforehand and held in
memory, one input channel, and no decollating. It prints the seconds that its trainer ran.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from monai import transforms as mt
from monai.data import DataLoader, Dataset
from monai.engines import SupervisedTrainer
from monai.losses import BarlowTwinsLoss
from monai.networks.nets import EfficientNetBN
from timm.optim import Lars, param_groups_weight_decay
from torch import nn

SIZE = (128, 128)


def augmentation() -> mt.Compose:
    """MONAI's nearest equivalent of each of the seven steps, for one image."""
    crop = mt.Compose([mt.RandSpatialCrop((36, 36), random_size=True), mt.Resize(SIZE, mode="bilinear")])
    jitter = [mt.RandScaleIntensity(0.4, prob=0.8), mt.RandScaleIntensityFixedMean(prob=0.8, factors=0.4)]
    return mt.Compose(
        [
            mt.CastToType(np.float32),
            mt.OneOf([crop, mt.Identity()], weights=(0.8, 0.2)),
            mt.RandFlip(prob=0.5, spatial_axis=1),
            mt.RandGaussianSmooth(sigma_x=(0.01, 0.01), sigma_y=(0.1, 2.0), prob=0.5),
            mt.RandGaussianNoise(prob=0.5, std=25),
            mt.RandLambda(
                lambda image: image * (1 + 0.1 * torch.rand(()) * torch.randn(image.shape)), prob=0.5
            ),
            mt.RandomOrder(jitter),
            mt.ScaleIntensityRange(0, 255, -2, 2.4, clip=True),
        ]
    )


class Pair(mt.Transform):
    def __init__(self) -> None:
        self.augment = augmentation()

    def __call__(self, mmodes: np.ndarray) -> dict[str, torch.Tensor]:
        views = [self.augment(mmodes[rank][None]) for rank in torch.randperm(len(mmodes))[:2].tolist()]
        return {"image": torch.stack([torch.as_tensor(view).as_subclass(torch.Tensor) for view in views])}


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        whole = EfficientNetBN("efficientnet-b0", pretrained=False, in_channels=1)
        stem = [whole._conv_stem_padding, whole._conv_stem, whole._bn0, whole._swish]
        self.encoder = nn.Sequential(*stem, *whole._blocks[:6], nn.AdaptiveAvgPool2d(1), nn.Flatten())
        hidden = [[nn.Linear(inputs, 128), nn.BatchNorm1d(128), nn.ReLU()] for inputs in (192, 128)]
        self.projector = nn.Sequential(*hidden[0], *hidden[1], nn.Linear(128, 128))

    def forward(self, pairs: torch.Tensor) -> list[torch.Tensor]:
        return [self.projector(self.encoder(view)) for view in pairs.unbind(dim=1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mmodes", type=Path, help="an .npz with each segment's M-modes (N, 128, 128)")
    for name in ("epochs", "workers", "batch_size"):
        parser.add_argument(f"--{name}", type=int, required=True)
    parser.add_argument("--device", required=True)
    args = parser.parse_args()

    loader = DataLoader(
        Dataset(list(np.load(args.mmodes).values()), Pair()),
        batch_size=args.batch_size,
        shuffle=True,
        num_workers=args.workers,
        persistent_workers=args.workers > 0,
    )
    network, loss = Network().to(args.device), BarlowTwinsLoss()
    trainer = SupervisedTrainer(
        device=args.device,
        max_epochs=args.epochs,
        train_data_loader=loader,
        network=network,
        optimizer=Lars(param_groups_weight_decay(network, 1e-6), lr=0.1, momentum=0.9),
        loss_function=lambda views, _: loss(*views),
        amp=args.device.startswith("cuda"),
        decollate=False,
    )
    trainer.run()
    print(trainer.state.times["COMPLETED"])


if __name__ == "__main__":
    main()
