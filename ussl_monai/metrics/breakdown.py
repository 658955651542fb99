"""Scores with their intervals, as `metrics.json` holds them, overall and by site."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from ussl_monai.data import Record
from ussl_monai.metrics.bootstrap import Estimate

NO_SITE = "(no site)"


class Result(Protocol):
    @property
    def record(self) -> Record: ...


def patients_of(results: Sequence[Result]) -> list[str]:
    """A file whose patient is unknown counts as a patient of its own."""
    return [result.record.patient or result.record.image for result in results]


def with_intervals(estimates: Mapping[str, Estimate]) -> dict[str, Any]:
    values = {name: estimate.value for name, estimate in estimates.items()}
    return values | {"intervals": {name: estimate.interval for name, estimate in estimates.items()}}


def by_site[Kind: Result](
    results: Sequence[Kind], score: Callable[[Sequence[Kind]], dict[str, Any]]
) -> dict[str, Any]:
    """Empty if no result names a site."""
    sites = defaultdict(list)
    for result in results:
        sites[result.record.site or NO_SITE].append(result)
    return {} if set(sites) == {NO_SITE} else {site: score(sites[site]) for site in sorted(sites)}
