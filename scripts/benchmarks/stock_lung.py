"""An epoch of the paper's lung recipes from stock MONAI parts.

It gets every advantage that needs no code of ours: M-modes extracted beforehand, one input channel,
no metadata and no decollating.
"""

import argparse

import numpy as np
import torch
from ignite.metrics import Loss
from monai import transforms as mt
from monai.data import DataLoader, Dataset, set_track_meta
from monai.engines import SupervisedEvaluator, SupervisedTrainer
from monai.handlers import ValidationHandler, from_engine
from monai.losses import BarlowTwinsLoss
from monai.networks.nets import EfficientNetBN
from timm.optim import Lars, param_groups_weight_decay
from torch import nn

from benchmarks.segments import parse_arguments, read_brightest, read_pair
from benchmarks.stopwatch import Stopwatch

SIZE = (128, 128)
# How many of the encoder's layers each mode leaves as they are.
FROZEN = {"finetune": 5, "linear": None}
SCALE = mt.ScaleIntensityRange(0, 255, -2, 2.4, clip=True)


def speckle(image: torch.Tensor) -> torch.Tensor:
    """`RandLambda` needs metadata."""
    return image * (1 + 0.1 * torch.rand(()) * torch.randn(image.shape)) if torch.rand(()) < 0.5 else image


def pretraining_augmentation() -> mt.Compose:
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
            speckle,
            mt.RandomOrder(jitter),
            SCALE,
        ]
    )


def training_augmentation() -> mt.Compose:
    return mt.Compose(
        [
            mt.CastToType(np.float32),
            mt.RandScaleIntensityFixedMean(prob=1, factors=(-0.3, 0)),
            mt.RandShiftIntensity(25.5, prob=1),
            mt.RandGaussianNoise(prob=1, std=5, sample_std=False),
            mt.RandFlip(prob=0.5, spatial_axis=1),
            SCALE,
        ]
    )


def encoder() -> nn.Sequential:
    whole = EfficientNetBN("efficientnet-b0", pretrained=False, in_channels=1)
    stem = [whole._conv_stem_padding, whole._conv_stem, whole._bn0, whole._swish]
    return nn.Sequential(*stem, *whole._blocks[:6], nn.AdaptiveAvgPool2d(1), nn.Flatten())


class Twins(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = encoder()
        hidden = [[nn.Linear(inputs, 128), nn.BatchNorm1d(128), nn.ReLU()] for inputs in (192, 128)]
        self.projector = nn.Sequential(*hidden[0], *hidden[1], nn.Linear(128, 128))

    def forward(self, pairs: torch.Tensor) -> list[torch.Tensor]:
        return [self.projector(self.encoder(view)) for view in pairs.unbind(dim=1)]


class Classifier(nn.Module):
    def __init__(self, mode: str = "linear") -> None:
        super().__init__()
        layers = encoder()
        self.frozen = layers[: FROZEN[mode]].requires_grad_(False)
        self.trained = nn.Sequential(*layers[len(self.frozen) :], nn.Linear(192, 1))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.trained(self.frozen.eval()(images))


def pretraining(args: argparse.Namespace) -> dict[str, object]:
    augment, network, loss = pretraining_augmentation(), Twins().to(args.device), BarlowTwinsLoss()
    samples = Dataset(args.train, lambda file: {"image": torch.stack([*map(augment, read_pair(file))])})
    return {
        "train_data_loader": _loader(samples, args),
        "network": network,
        "optimizer": Lars(param_groups_weight_decay(network, 1e-6), lr=0.1, momentum=0.9),
        "loss_function": lambda views, _: loss(*views),
        "train_handlers": [Stopwatch()],
    }


def training(args: argparse.Namespace) -> dict[str, object]:
    def labelled(files: list, transform: mt.Transform) -> Dataset:
        items = [{"image": file, "label": torch.tensor([n % 2.0])} for n, file in enumerate(files)]
        return Dataset(items, mt.Lambdad("image", lambda file: transform(read_brightest(file))))

    network, loss = Classifier(args.mode).to(args.device), nn.BCEWithLogitsLoss()
    evaluator = SupervisedEvaluator(
        device=args.device,
        val_data_loader=DataLoader(labelled(args.val, SCALE), batch_size=args.batch_size),
        network=network,
        key_val_metric={"loss": Loss(loss, from_engine(["pred", "label"]))},
        amp=args.device.type == "cuda",
        decollate=False,
    )
    return {
        "train_data_loader": _loader(labelled(args.train, training_augmentation()), args),
        "network": network,
        "optimizer": torch.optim.Adam(network.trained.parameters(), 1e-4),
        "loss_function": loss,
        "train_handlers": [ValidationHandler(1, evaluator), Stopwatch()],
    }


def _loader(samples: Dataset, args: argparse.Namespace) -> DataLoader:
    on_gpu = args.device.type == "cuda"
    return DataLoader(samples, args.workers, batch_size=args.batch_size, shuffle=True, pin_memory=on_gpu)


def main() -> None:
    args = parse_arguments(__doc__)
    set_track_meta(False)
    torch.backends.cudnn.benchmark = True
    parts = (pretraining if args.mode == "pretrain" else training)(args)
    SupervisedTrainer(args.device, 1, amp=args.device.type == "cuda", decollate=False, **parts).run()


if __name__ == "__main__":
    main()
