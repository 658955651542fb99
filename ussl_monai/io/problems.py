"""Many faults in the rows of a table, as one message."""

import re
from collections import defaultdict
from pathlib import Path

_MAX_LISTED = 25

Problem = tuple[list[int], str]  # The rows concerned, if it is not the whole table, and what is wrong


def report(path: Path | str, problems: list[Problem]) -> str:
    """One line for each distinct problem, so that a label misspelt throughout does not bury the rest."""
    rows_by_text: dict[str, list[int]] = defaultdict(list)
    for rows, text in sorted(problems, key=lambda problem: problem[0][:1]):
        rows_by_text[text] += rows
    # Capped for each kind, for the same reason: a wrong data folder makes every file missing.
    lines_by_kind = defaultdict(list)
    for text, rows in rows_by_text.items():
        listed = ", ".join(map(str, rows[:_MAX_LISTED]))
        more = f" and {len(rows) - _MAX_LISTED} more" if len(rows) > _MAX_LISTED else ""
        kind = re.sub(r"'.*'|\d+", "", text)
        where = f"{'rows' if len(rows) > 1 else 'row'} {listed}{more}: " if rows else ""
        lines_by_kind[kind].append(f"  {where}{text}")
    lines = [f"{path}: correct the following and run again."]
    for alike in lines_by_kind.values():
        lines += alike[:_MAX_LISTED]
        if len(alike) > _MAX_LISTED:
            lines.append(f"  and {len(alike) - _MAX_LISTED} more like these")
    return "\n".join(lines)
