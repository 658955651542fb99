"""A row's results as Markdown."""

from collections.abc import Iterator, Mapping, Sequence

from benchmarks.harness import Comparison, Measure

HEADINGS = ("Work", "Contender", "Median", "Peak memory", "Against the fastest peer", "Target")


def tabulate(results: Sequence[tuple[Comparison, Mapping[str, Measure]]]) -> str:
    lines = [HEADINGS, ["---"] * len(HEADINGS), *(line for result in results for line in _lines(*result))]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def ratio(measures: Mapping[str, Measure]) -> str:
    """How many times as fast as the fastest of the others the first is, and in what share of its memory."""
    ours, *peers = measures.values()
    if not peers:
        return ""
    peer = min(peers, key=lambda measure: measure.seconds)
    return f"{peer.seconds / ours.seconds:.2f}x, in {ours.memory / peer.memory:.2f} of its memory"


def _lines(comparison: Comparison, measures: Mapping[str, Measure]) -> Iterator[list[str]]:
    work, outcome = comparison.work, [(comparison.verdict or ratio)(measures), comparison.target]
    for name, measure in measures.items():
        rate = comparison.amount and f"{_rounded(comparison.amount / measure.seconds)} {comparison.unit}/s"
        time = ", ".join(filter(None, [f"{_rounded(measure.seconds)} s", rate, measure.note]))
        yield [work, name, time, f"{_rounded(measure.memory / 1e9)} GB", *outcome]
        work, outcome = "", ["", ""]


def _rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}"
