"""Run by torchrun. Saves the gradients of one uneven batch, taken alone and then shared."""

import os
import sys
from pathlib import Path

import torch
from monai.losses import ContrastiveLoss, DiceCELoss
from torch import nn

from ussl_monai.data import make_loader
from ussl_monai.data.processes import gather
from ussl_monai.engines.distributed import join_processes, replicate
from ussl_monai.losses import BarlowTwinsLoss, MaskedRMSEMAELoss, PairObjective, VICRegLoss, WholeBatchLoss

SAMPLES = 11
LOSSES = {
    "simclr": PairObjective(ContrastiveLoss(0.1)),
    "barlow_twins": PairObjective(BarlowTwinsLoss()),
    "vicreg": PairObjective(VICRegLoss()),
    "rmse_mae": lambda made, images: MaskedRMSEMAELoss()(
        torch.stack([made[:, :1], images.round()], dim=1), 255 * images[:, None]
    ),
    "dice": lambda made, images: DiceCELoss(sigmoid=True)(made[:, :1], images.round()),
}


def measure(shared):
    results = {}
    for name, loss in LOSSES.items():
        torch.manual_seed(0)
        inputs, targets = torch.randn(SAMPLES, 2, 5), torch.rand(SAMPLES, 1, 6)
        network = nn.Sequential(nn.Linear(5, 8), nn.Tanh(), nn.Linear(8, 6))
        # Processes draw differently, and must still divide one batch.
        torch.manual_seed(int(os.environ["RANK"]))
        (batch,) = make_loader(range(SAMPLES), 16, "cpu", shuffle=True)
        model, objective = (replicate(network), WholeBatchLoss(loss)) if shared else (network, loss)
        objective(model(inputs[batch]), targets[batch]).backward()
        results[name] = torch.cat([weight.grad.flatten() for weight in network.parameters()])
    return results | {
        "samples": gather(torch.cat(list(make_loader(range(SAMPLES), 4, "cpu", shuffle=False))))
    }


if __name__ == "__main__":
    folder, rank = Path(sys.argv[1]), os.environ["RANK"]
    if rank == "0":
        torch.save(measure(shared=False), folder / "alone.pt")
    join_processes("cpu")
    torch.save(measure(shared=True), folder / f"{rank}.pt")
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
