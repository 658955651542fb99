"""The parts of scripts/benchmark.py: its harness, its rows, and the programs that they time."""

import multiprocessing

# As ours do. Under Python's default, each of a peer's loader workers would import MONAI again on the clock.
multiprocessing.set_start_method("fork", force=True)
