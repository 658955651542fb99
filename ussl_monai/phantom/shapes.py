"""Soft edges and thin layers, as functions of a signed distance."""

import numpy as np
from numpy.typing import NDArray


def step(distance: NDArray, softness: float) -> NDArray[np.float32]:
    """Rises from 0 to 1 as the distance passes 0."""
    return 0.5 + 0.5 * np.tanh(distance.astype(np.float32, copy=False) / softness)


def bell(distance: NDArray, sigma: float) -> NDArray:
    """A Gaussian that peaks at 1."""
    # The floor keeps the tails out of subnormal floats, which are slow.
    return np.exp(np.maximum(-0.5 * (distance / sigma) ** 2, -15))
