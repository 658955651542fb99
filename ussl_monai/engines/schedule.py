"""The fine-tuning schedule of section 3.3.3."""

import math

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR


def hold_then_decay(optimizer: Optimizer, *, hold: float = 15, rate: float = 0.03) -> LambdaLR:
    """Keep the learning rate for `hold` epochs, then multiply it by exp(-`rate`) for each further one."""
    return LambdaLR(optimizer, lambda finished: math.exp(-rate * max(0, finished + 1 - hold)))
