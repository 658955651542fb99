"""Choosing a device, and getting the most from it."""

import ctypes
import platform

import torch
from torch import nn

from ussl_monai.networks.checkpointing import checkpoint_blocks

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def best_device() -> torch.device:
    """Other accelerators, such as Apple's, are untried and must be asked for."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def usable(device: str | torch.device) -> bool:
    try:
        torch.empty(1, device=torch.device(device))
    except RuntimeError, AssertionError, TypeError:
        return False
    return True


def mixed_precision(device: str | torch.device) -> bool:
    """MONAI's engines offer it on CUDA only."""
    return torch.device(device).type == "cuda"


def place(network: nn.Module, device: str | torch.device, *, checkpointing: bool = False) -> nn.Module:
    """Move a network to `device` in channels-last layout, which its convolutions run fastest in."""
    if checkpointing:
        checkpoint_blocks(network)
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def keep_freed_memory() -> None:
    """Have glibc reuse freed tensors' pages. Otherwise each step maps, faults in and zeroes them afresh."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, -1)
