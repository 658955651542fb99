"""An epoch of the paper's pretraining from lightly, timm and torchvision, as in lightly's examples."""

import os

# Or importing lightly asks its maker's server for the latest version.
os.environ["LIGHTLY_DID_VERSION_CHECK"] = "True"

import timm
import torch
from ignite.engine import Engine
from lightly.loss import BarlowTwinsLoss
from lightly.models.modules import BarlowTwinsProjectionHead
from lightly.utils.lars import LARS
from torch import nn
from torch.utils.data import DataLoader

from benchmarks.segments import parse_arguments, read_pair
from benchmarks.stopwatch import Stopwatch
from benchmarks.torchvision_augmentation import pretraining_augmentation


class Pairs(torch.utils.data.Dataset):
    def __init__(self, files: list) -> None:
        self.files, self.augment = files, pretraining_augmentation()

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> list[torch.Tensor]:
        return [self.augment(view) for view in read_pair(self.files[index])]


def main() -> None:
    args = parse_arguments(__doc__)
    on_gpu = args.device.type == "cuda"
    torch.backends.cudnn.benchmark = True
    whole = timm.create_model("efficientnet_b0", in_chans=1)
    encoder = [whole.conv_stem, whole.bn1, whole.blocks[:6], whole.global_pool]
    network = nn.Sequential(*encoder, BarlowTwinsProjectionHead(192, 128, 128)).to(args.device)
    criterion = BarlowTwinsLoss()
    optimizer = LARS(network.parameters(), lr=0.1, momentum=0.9, weight_decay=1e-6)
    scaler = torch.GradScaler(enabled=on_gpu)

    def step(_: Engine, views: list[torch.Tensor]) -> None:
        with torch.autocast(args.device.type, enabled=on_gpu):
            loss = criterion(*(network(view.to(args.device, non_blocking=True)) for view in views))
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()

    engine = Engine(step)
    Stopwatch().attach(engine)
    engine.run(
        DataLoader(Pairs(args.train), args.batch_size, True, num_workers=args.workers, pin_memory=on_gpu)
    )


if __name__ == "__main__":
    main()
