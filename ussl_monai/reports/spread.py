"""A score over several sites, as the lung paper's Table 5 gives it."""

from collections.abc import Sequence
from statistics import fmean, stdev

from ussl_monai.reports.page import number


def format_spread(by_site: Sequence[float | None]) -> str:
    """Mean [standard deviation] over the sites that have the score."""
    values = [value for value in by_site if value is not None]
    if len(values) < 2:
        text = number(values[0] if values else None)
    else:
        text = f"{number(fmean(values))} [{number(stdev(values))}]"
    return text + f" ({len(values)} of {len(by_site)} sites)" * (0 < len(values) < len(by_site))
