"""How long some float32 operations would take at the rate of a library's best large matrix product."""

import argparse
from functools import partial

import torch
from torch.nn import functional

from benchmarks.stopwatch import report, seconds_for
from ussl_monai.engines.device import keep_freed_memory

SIDE, TRIES = 2048, 12
PRODUCTS = {"torch.mm": lambda matrix: partial(torch.mm, matrix, matrix.clone())}
if torch.backends.mkldnn.is_available():
    PRODUCTS["oneDNN"] = lambda matrix: partial(functional.linear, matrix.to_mkldnn(), matrix.to_mkldnn())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=PRODUCTS)
    parser.add_argument("--flops", type=float, required=True)
    args = parser.parse_args()
    keep_freed_memory()
    product = PRODUCTS[args.library](torch.randn(SIDE, SIDE))
    peak = 2 * SIDE**3 / min(seconds_for(product) for _ in range(TRIES))
    report(seconds=args.flops / peak, note=f"{peak / 1e9:.0f} GFLOP/s")


if __name__ == "__main__":
    main()
