"""What `ussl inspect` prints."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ussl_monai.apps.inspection.examine import BONE, LUNG, Finding
from ussl_monai.apps.inspection.listing import Listing
from ussl_monai.data.links import find_copies
from ussl_monai.data.splits import SHARES

EXAMPLES = 5
_HEADINGS = {"unreadable": "Unreadable", "skipped": "Skipped", "ok": "Partly skipped"}


def summarise(listing: Listing, findings: Sequence[Finding]) -> list[str]:
    rows = [*_facts(findings), *_usable(listing, findings)]
    width = max(len(name) for name, _ in rows) + 2
    return [
        *(name.ljust(width) + text for name, text in rows),
        *_labels_by_split(findings),
        *_problems(listing, findings),
    ]


def _facts(findings: Sequence[Finding]) -> Iterator[tuple[str, str]]:
    read = [finding for finding in findings if finding.size]
    sizes = [finding.size for finding in findings if finding.size]
    cines = [finding for finding in read if finding.size and finding.size[2] > 1]
    kinds = {"cine": len(cines), "still": len(read) - len(cines)}
    kinds |= {"not B-mode": sum(f.readable for f in findings) - len(read)}
    kinds |= {"unreadable": sum(not f.readable for f in findings)}
    yield "Clips", f"{len(findings)}: {', '.join(f'{n} {kind}' for kind, n in kinds.items() if n)}"
    patients = {finding.case.patient for finding in findings} - {None}
    only = f" ({next(iter(patients))})" if len(patients) == 1 else ""
    unknown = sum(finding.readable and not finding.case.patient for finding in findings)
    yield "Patients", f"{len(patients)}{only}" + f"; unknown for {_count(unknown, 'clip')}" * bool(unknown)
    if sites := [finding.case.site for finding in findings if finding.case.site]:
        yield "Sites", _commonest(sites)
    if read:
        yield "Frame size", _commonest(f"{columns}x{rows}" for columns, rows, _ in sizes)
        yield "Pixel size", _spread([f.spacing_mm and f.spacing_mm[0] for f in read], " mm")
    if cines:
        yield "Frames", _spread([frames for *_, frames in sizes if frames > 1], "")
        yield "Duration", _spread([finding.seconds for finding in cines], " s")
        yield "Frame rate", _spread([finding.fps for finding in cines], " fps")


def _usable(listing: Listing, findings: Sequence[Finding]) -> Iterator[tuple[str, str]]:
    for bundle in listing.bundles:
        verdicts = [f.verdicts[bundle] for f in findings if f.verdicts[bundle].status == "ok"]
        samples = sum(verdict.samples for verdict in verdicts)
        text = f"can use {_count(len(verdicts), 'clip')}"
        if bundle == LUNG and samples:
            text += f", {_count(samples, 'segment')}"
        if bundle == BONE and samples:
            labels = sorted({label for verdict in verdicts for label in verdict.labels})
            text += f", {sum(v.samples > 0 for v in verdicts)} of them labelled"
            text += f": {_count(samples, 'frame')}, mask values {_some(list(map(str, labels))) or 'none'}"
        yield bundle, text


def _labels_by_split(findings: Sequence[Finding]) -> Iterator[str]:
    cases = [finding.case for finding in findings]
    if not any(case.label or case.split for case in cases):
        return
    yield ""
    yield "Labels by split (where none is stated, as a new bundle would deal the patients)"
    for split in [*SHARES, None]:
        if own := [case for case in cases if case.split == split]:
            labels = ("with mask" if c.mask or c.empty_frames else c.label or "unlabelled" for c in own)
            tally = _some([f"{n} {label}" for label, n in sorted(Counter(map(str.casefold, labels)).items())])
            patients = _count(len({case.patient for case in own} - {None}), "patient")
            yield f"  {split or 'no split':<10}{patients}, {_count(len(own), 'clip')}: {tally}"


def _problems(listing: Listing, findings: Sequence[Finding]) -> Iterator[str]:
    sections: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for finding in findings:
        name = finding.case.image + f" (row {finding.case.row})" * bool(finding.case.row)
        verdicts = {b: v for b, v in finding.verdicts.items() if v.reason}
        if len(verdicts) == len(listing.bundles) and len(set(verdicts.values())) == 1:
            verdicts = {"": verdicts.popitem()[1]}
        for bundle, verdict in verdicts.items():
            heading = _HEADINGS[verdict.status] + f" for {bundle}" * bool(bundle)
            sections[heading].append((name, str(verdict.reason)))
    sections["Masks with no clip"] = list(listing.unpaired.items())
    sections["Copies, which are kept in one split"] = [
        (copy.image, f"the same clip ({first.image})")
        for first, *copies in find_copies([finding.case for finding in findings])
        for copy in copies
    ]
    masks = {finding.case.label for finding in findings} | listing.unpaired.keys()
    sections["Other files"] = [(name, why) for name, why in listing.inputs.ignored if name not in masks]
    for heading, entries in sections.items():
        if entries:
            yield from ("", f"{heading}: {len(entries)}", *_by_reason(entries))


def _by_reason(entries: Sequence[tuple[str, str]]) -> Iterator[str]:
    """A few of each kind, so that a common reason does not bury a rare one."""
    kinds = defaultdict(list)
    for name, reason in entries:
        kinds[reason.split(" (")[0].split("'")[0]].append(f"  {name}: {reason}")
    for lines in kinds.values():
        yield from lines[:EXAMPLES]
        if len(lines) > EXAMPLES:
            yield f"  and {len(lines) - EXAMPLES} more like these"


def _spread(values: Sequence[float | None], unit: str) -> str:
    known = [value for value in values if value]
    if not known:
        return "unknown"
    low, middle, high = (
        f"{value:.3g}" if value < 100 else f"{value:.0f}"
        for value in (min(known), statistics.median(known), max(known))
    )
    text = f"{low}{unit}" if low == high else f"{low} to {high}{unit}, median {middle}"
    return text + f"; unknown for {len(values) - len(known)}" * (len(known) < len(values))


def _commonest(values: Iterable[str]) -> str:
    counts = Counter(values).most_common()
    return _some([f"{value} ({count})" for value, count in counts]) if len(counts) > 1 else counts[0][0]


def _some(items: Sequence[str]) -> str:
    return ", ".join(items[:EXAMPLES]) + f" and {len(items) - EXAMPLES} more" * (len(items) > EXAMPLES)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
