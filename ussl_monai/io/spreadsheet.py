"""CSV files whose text stays text in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ussl_monai.io.atomic import replacing

# Text that already looks escaped is escaped again, so that `unescape` can tell the two apart.
_FORMULA = r"'*[=+\-@\t\r]"


def write_table(
    file: Path, header: Sequence[str], rows: Iterable[Sequence[object]], *, encoding: str = "utf-8"
) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with (
        replacing(file) as scratch,
        scratch.open("w", newline="", encoding=encoding, errors="backslashreplace") as out,
    ):
        writer = csv.writer(out)
        writer.writerow(header)
        for row in rows:
            writer.writerow(f"'{c}" if isinstance(c, str) and re.match(_FORMULA, c) else c for c in row)


def unescape(cell: str) -> str:
    """The text that `write_table` was given, with any bytes of a file name that are not UTF-8."""
    text = re.sub(f"^'(?={_FORMULA})", "", cell)
    return re.sub(r"\\u(dc[89a-f][0-9a-f])", lambda match: chr(int(match[1], 16)), text)
