"""How long `--recipe fast` takes to the validation Dice that a stock MONAI UNet has after ten minutes.

The recipe's schedule depends on its length, so runs of `LADDER` epochs are made in turn, until one reaches
that Dice at the masks' own size. The time is that run's whole process, from start-up and an empty cache to
the installed model. The UNet is charged for its training alone. It starts from random weights, since
MONAI has no others for it, and the recipe from ImageNet's. No test split is scored.
"""

import json
import sys
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path

from benchmarks.harness import OURS, Comparison, Finished, Measure, Setup, python, run_bundle
from benchmarks.stages import WORKERS
from benchmarks.table import ratio
from ussl_monai.apps.bundles import copy_bundle

LADDER = (2, 5, 10, 20)
PEER_SECONDS = 600


class Race:
    def __init__(self, setup: Setup, data: Path) -> None:
        self.setup, self.data = setup, data
        self.reached = False

    @cached_property
    def stock(self) -> Finished:
        workers = ("--workers", *sorted({1, *WORKERS}))
        options = {"seconds": PEER_SECONDS, "device": self.setup.device}
        return python("-m", "benchmarks.stock_unet", self.data, *workers, **options)

    def peer(self) -> Measure:
        note = "Dice {dice[val]:.4f} after {steps} steps, workers: {workers}".format(**self.stock.report)
        return Measure(PEER_SECONDS, self.stock.memory, note)

    def ours(self) -> Measure:
        goal, rungs = self.stock.report["dice"]["val"], []
        for epochs in LADDER:
            finished, dice = self._train(epochs)
            rungs.append(f"{epochs} epochs {dice:.4f} in {finished.seconds:.0f} s")
            print(f"{self.data.name}: {rungs[-1]}, against {goal:.4f}", file=sys.stderr, flush=True)
            self.reached = dice >= goal
            if self.reached:
                break
        return Measure(finished.seconds, finished.memory, f"Dice: {'; '.join(rungs)}")

    def _train(self, epochs: int) -> tuple[Finished, float]:
        bundle = copy_bundle("bone_segmentation", self.setup.new_folder())
        run = partial(run_bundle, bundle, dataset_dir=self.data, device=self.setup.device)
        finished, _ = run("train", bundle / "train", recipe="fast", epochs=epochs)
        run("evaluate", bundle / "scores", split="val", pictures=False)
        return finished, json.loads((bundle / "scores/metrics.json").read_text())["dice"]

    def verdict(self, measures: Mapping[str, Measure]) -> str:
        return ratio(measures) if self.reached else f"Not reached in {LADDER[-1]} epochs"


def comparisons(setup: Setup) -> Iterator[Comparison]:
    if not setup.stills:
        print("time_to_dice is left out, since no --stills were given.", file=sys.stderr)
    for data in setup.stills:
        race = Race(setup, data)
        contenders = {OURS: race.ours, "Stock MONAI UNet": race.peer}
        yield Comparison(data.name, "3x", contenders, 1, verdict=race.verdict)
