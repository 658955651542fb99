"""The most float32 operations a second that the cores reach in a large matrix product, by each library."""

import torch
from torch.nn import functional

from benchmarks.stopwatch import report, seconds_for
from ussl_monai.engines.device import keep_freed_memory

SIDE, TRIES = 2048, 12


def main() -> None:
    keep_freed_memory()
    left, right, out = torch.randn(3, SIDE, SIDE)
    products = {"torch.mm": lambda: torch.mm(left, right, out=out)}
    if torch.backends.mkldnn.is_available():
        operands = left.to_mkldnn(), right.to_mkldnn()
        products["oneDNN"] = lambda: functional.linear(*operands)
    best = {name: min(seconds_for(product) for _ in range(TRIES)) for name, product in products.items()}
    report(**{name: 2 * SIDE**3 / seconds for name, seconds in best.items()})


if __name__ == "__main__":
    main()
