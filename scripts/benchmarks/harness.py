"""Running contenders in turn, each in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

SIZES = ("small", "large")
OURS = "ussl_monai"


@dataclass(frozen=True)
class Setup:
    """The command line's choices. All rows share `scratch`, which is deleted at the end."""

    scratch: Path
    device: str
    sizes: tuple[str, ...]
    clips: Path | None
    stills: tuple[Path, ...]

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))


@dataclass(frozen=True)
class Measure:
    """The time for the work, and peak memory in bytes. `note` is shown beside them."""

    seconds: float
    memory: float
    note: str = ""


@dataclass(frozen=True)
class Comparison:
    """One piece of work. The first of `contenders` is ours, and the fastest of the others is its peer.

    Attributes:
        amount, unit: How much work a measure's time is for, to show a rate.
        verdict: From each contender's median, what stands in place of the ratio to the fastest peer.
    """

    work: str
    target: str
    contenders: Mapping[str, Callable[[], Measure]]
    rounds: int = 3
    amount: float | None = None
    unit: str = ""
    verdict: Callable[[Mapping[str, Measure]], str] | None = None


@dataclass(frozen=True)
class Finished:
    """A process's standard output, its start as `time.monotonic` gives it, its whole time and peak memory."""

    output: str
    started: float
    seconds: float
    memory: float

    @property
    def report(self) -> dict[str, Any]:
        """The last JSON object that it printed on a line of its own."""
        return json.loads([line for line in self.output.splitlines() if line.startswith("{")][-1])


def measure(comparison: Comparison, rounds: int | None = None) -> dict[str, Measure]:
    """Each contender's median time and highest peak. They take turns, so that drift reaches all alike."""
    taken: dict[str, list[Measure]] = {name: [] for name in comparison.contenders}
    for _ in range(rounds or comparison.rounds):
        for name, contender in comparison.contenders.items():
            taken[name].append(contender())
            print(f"{comparison.work}: {name} {taken[name][-1].seconds:.3g} s", file=sys.stderr, flush=True)
    return {
        name: Measure(median(m.seconds for m in each), max(m.memory for m in each), each[-1].note)
        for name, each in taken.items()
    }


def python(*arguments: object, **options: object) -> Finished:
    """Run Python, with `options` as `--name=value` and `benchmarks` importable. A failure ends the benchmark.

    The memory is the process's peak, and the most that its workers held privately at one time.
    """
    command = [
        sys.executable,
        *map(str, arguments),
        *(f"--{name}={value}" for name, value in options.items()),
    ]
    path = os.pathsep.join(filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]))
    with tempfile.NamedTemporaryFile("r") as usage:
        result = subprocess.run(
            [sys.executable, "-m", "benchmarks.launcher", usage.name, *command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            env=os.environ | {"PYTHONPATH": path},
        )
        if result.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{result.stderr}")
        return Finished(result.stdout, *json.load(usage))


def program(name: str, *arguments: object, **options: object) -> Measure:
    """Run the module `benchmarks.<name>`, which prints its own `seconds`, and any `note`, as JSON."""
    finished = python("-m", f"benchmarks.{name}", *arguments, **options)
    return Measure(**{"memory": finished.memory} | finished.report)


def run_bundle(
    bundle: Path, stage: str, output_dir: Path, **settings: object
) -> tuple[Finished, dict[str, Any]]:
    """One stage through MONAI's command line, as users run it, and its `run.json`."""
    settings = {"config_file": bundle / f"configs/{stage}.json", "output_dir": output_dir} | settings
    finished = python("-m", "monai.bundle", "run", **settings)
    return finished, json.loads((output_dir / "run.json").read_text())
