"""What `multi_gpu.yaml` adds to a config."""

import logging
import os
from datetime import timedelta

import ignite.distributed
import torch
from ignite.engine import Events
from monai.engines import SupervisedTrainer
from timm.layers import convert_sync_batchnorm
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

from ussl_monai.data.processes import is_first
from ussl_monai.io import InputError

# The others wait while the first process decodes the whole data set.
PATIENCE = timedelta(hours=24)


def local_device() -> torch.device:
    """This process's own GPU, or the CPU if the machine has none."""
    return torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if torch.cuda.is_available() else "cpu")


def join_processes(device: str | torch.device) -> None:
    if "WORLD_SIZE" not in os.environ:
        raise InputError(
            "multi_gpu.yaml needs torchrun. Begin the command with: "
            "torchrun --standalone --nproc_per_node 2 -m monai.bundle run"
        )
    on_gpu = torch.device(device).type == "cuda"
    if on_gpu:
        if torch.device(device) != local_device() or local_device().index >= torch.cuda.device_count():
            raise InputError("Each process needs a GPU of its own. Leave out --device, or start fewer.")
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if on_gpu else "gloo", timeout=PATIENCE)
    ignite.distributed.sync()
    if not is_first():
        logging.getLogger("ussl_monai").setLevel(logging.ERROR)


def replicate(network: nn.Module) -> DistributedDataParallel:
    """On GPUs, batch norm then sees the whole batch. Torch cannot do that on CPUs."""
    if next(network.parameters()).is_cuda:
        # Torch's own converter would drop the activations that timm builds into its batch norms.
        convert_sync_batchnorm(network)
    return DistributedDataParallel(network)


class ShareStatistics:
    """Ends each epoch with the first process's batch-norm statistics in all, so they validate one model."""

    def attach(self, engine: SupervisedTrainer) -> None:
        engine.add_event_handler(Events.ITERATION_COMPLETED(every=engine.state.epoch_length), self)

    def __call__(self, engine: SupervisedTrainer) -> None:
        for values in engine.network.buffers():
            distributed.broadcast(values, src=0)
