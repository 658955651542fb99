from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(scope="session")
def cases():
    return Path(__file__).parent / "cases"


@pytest.fixture(scope="session")
def truth(cases):
    return np.load(cases / "truth.npz")["frames"]


@pytest.fixture(scope="session")
def error(truth):
    """Mean absolute difference from the known pattern in the worst frame."""

    def measure(frames, expected=truth):
        assert (frames.shape, frames.dtype) == (expected.shape, np.uint8)
        return np.abs(frames.astype(int) - expected).mean(axis=(1, 2)).max()

    return measure
