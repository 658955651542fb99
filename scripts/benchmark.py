"""Time ussl_monai and its peers on the same work, and print a Markdown table for each row.

Contenders run in turn, each in a process of its own. Use a quiet Linux machine; docs/performance.md
has the method.
"""

import argparse
import importlib
import pkgutil
import tempfile
import time
from pathlib import Path

from benchmarks import rows
from benchmarks.harness import SIZES, Setup, measure
from benchmarks.table import tabulate

ROWS = [module.name for module in pkgutil.iter_modules(rows.__path__)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"default: all of {', '.join(ROWS)}")
    parser.add_argument("--rounds", type=int, help="default: 3, or 1 where a round takes long")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--size", choices=[*SIZES, "both"], default="both")
    parser.add_argument("--clips", type=Path, help="a folder of real lung clips to read, for the phantoms")
    parser.add_argument(
        "--stills", type=Path, nargs="+", default=[], help="for time_to_dice: folders with a manifest.csv"
    )
    args = parser.parse_args()
    if unknown := [row for row in args.rows if row not in ROWS]:
        parser.error(f"there is no row {unknown[0]!r}; choose from {', '.join(ROWS)}")
    if args.rounds is not None and args.rounds < 1:
        parser.error("--rounds must be 1 or more")
    if args.clips and not args.clips.is_dir():
        parser.error(f"--clips {args.clips} is not a folder")
    if bare := [folder for folder in args.stills if not (folder / "manifest.csv").is_file()]:
        parser.error(f"--stills {bare[0]} has no manifest.csv")

    with tempfile.TemporaryDirectory() as scratch:
        setup = Setup(
            scratch=Path(scratch),
            device=args.device,
            sizes=SIZES if args.size == "both" else (args.size,),
            clips=args.clips and args.clips.resolve(),
            stills=tuple(folder.resolve() for folder in args.stills),
        )
        for row in args.rows or ROWS:
            started = time.monotonic()
            comparisons = importlib.import_module(f"{rows.__name__}.{row}").comparisons(setup)
            table = tabulate([(each, measure(each, args.rounds)) for each in comparisons])
            print(f"### {row} ({time.monotonic() - started:.0f} s)\n\n{table}\n", flush=True)


if __name__ == "__main__":
    main()
