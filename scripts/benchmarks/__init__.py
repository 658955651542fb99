"""The parts of scripts/benchmark.py: its harness, its rows, and the programs that they time."""
