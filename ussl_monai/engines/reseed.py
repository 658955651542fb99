"""Randomness that a resumed run can repeat."""

import random

import numpy as np
import torch
from ignite.engine import Engine, Events
from monai.transforms import Randomizable

from ussl_monai.data.processes import process_rank


class Reseed:
    """Seeds each epoch from its number, so that it draws the same whatever ran before it.

    Each process gets other draws. `augment` is seeded too: MONAI's transforms have generators of their own.
    """

    def __init__(self, seed: int, augment: Randomizable) -> None:
        self.seed = seed
        self.augment = augment

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.EPOCH_STARTED, self)

    def __call__(self, engine: Engine) -> None:
        seeds = np.random.SeedSequence([self.seed, engine.state.epoch, process_rank()]).generate_state(4)
        for_torch, for_python, for_numpy, for_monai = seeds.tolist()
        torch.manual_seed(for_torch)
        random.seed(for_python)
        np.random.seed(for_numpy)  # noqa: NPY002
        self.augment.set_random_state(for_monai)
