"""A CSV, TSV or xlsx file becomes rows of text."""

import csv
import io
import re
from dataclasses import dataclass
from datetime import datetime, time
from pathlib import Path
from typing import Any

import charset_normalizer

from ussl_monai.io.errors import Refusal, reading
from ussl_monai.io.spreadsheet import unescape

_SAVE_AS = "Save it as xlsx or CSV UTF-8"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_DELIMITERS = ",;\t|"
_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_PADDING = re.compile(r"^[\s\u200b\ufeff]+|[\s\u200b\ufeff\x1a]+$")
# In a number format: a digit's place, quoted text, an escaped character or a separator.
_FORMAT_PART = re.compile(r'0|"[^"]*"|\\.|[- ]')

UNCOMPUTED = "#FORMULA"
"""The text of an xlsx formula that was saved without its value."""


@dataclass(frozen=True)
class Row:
    """Stripped cells, and the row's number as a spreadsheet shows it."""

    number: int
    cells: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    """`columns` are in the form that `column_name` gives. `rows` are those below the header, none empty."""

    columns: tuple[str, ...]
    rows: list[Row]


def column_name(text: str) -> str:
    """The form in which names are compared: "Pleura X0" is `pleura_x0`."""
    return re.sub(r"[\s-]+", "_", text.strip().casefold())


def read_table(path: Path, key_column: str) -> Table:
    """`key_column` marks the header row, and with it the sheet and the delimiter.

    Raises:
        InputError: If the file cannot be read or has no such column.
    """
    with reading(path):
        data = path.read_bytes()
        if data.startswith(_OLE):
            raise Refusal("an xls or password-protected workbook", f"{_SAVE_AS}, without a password")
        rows = _xlsx_rows(data, key_column) if data.startswith(_ZIP) else _csv_rows(data, key_column)
        if not rows:
            raise Refusal("the table is empty", f"Give it a header row with an '{key_column}' column")
        header = _header(rows, key_column)
        if header is None:
            widest = max(rows[:20], key=_width)
            found = ", ".join(filter(None, widest.cells))[:200]
            raise Refusal(
                f"no column is named '{key_column}' (row {widest.number} has: {found})",
                "Give that name to the right column",
            )
    # The header recurs where tables were pasted one below another.
    body = [row for row in rows if row.number > header.number and row.cells != header.cells]
    return Table(tuple(map(column_name, header.cells)), body)


def _width(row: Row | None) -> int:
    return sum(map(bool, row.cells)) if row else 0


def _header(rows: list[Row], key_column: str) -> Row | None:
    named = [row for row in rows[:100] if key_column in map(column_name, row.cells)]
    # The word alone on a line above a wider header is a title.
    return max(named, key=lambda row: _width(row) > 1, default=None)


def _numbered(lines: list[list[str]]) -> list[Row]:
    rows = (
        Row(n, tuple(unescape(_PADDING.sub("", cell)) for cell in line)) for n, line in enumerate(lines, 1)
    )
    return [row for row in rows if any(row.cells)]


def _csv_rows(data: bytes, key_column: str) -> list[Row]:
    # The threshold rejects text that does not look like prose, as a list of file names does not.
    match = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=10).best()
    if match is None:
        raise Refusal("not a workbook, nor text in UTF-8, UTF-16 or Windows-1252", _SAVE_AS)
    text = f"{match}\n\n"
    readings = [
        list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True))
        for delimiter in _DELIMITERS
    ]
    lines = max(readings, key=lambda lines: _width(_header(_numbered(lines[:100]), key_column)))
    if lines[-1]:  # An open quote has swallowed the blank line added above, and every row before it.
        raise Refusal(f"a quotation mark in row {len(lines)} is never closed", "Close or remove it")
    return _numbered(lines)


def _xlsx_rows(data: bytes, key_column: str) -> list[Row]:
    import openpyxl

    try:
        values = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
    except (KeyError, OSError) as error:
        raise Refusal("not an xlsx workbook", _SAVE_AS) from error
    formulas = openpyxl.load_workbook(io.BytesIO(data))
    sheets = {
        sheet.title: _sheet_rows(sheet, formulas[sheet.title])
        for sheet in values.worksheets
        if sheet.sheet_state == "visible"
    }
    titles = [title for title, rows in sheets.items() if _header(rows, key_column)]
    if len(titles) > 1:
        raise Refusal(
            f"several sheets have an '{key_column}' column ({', '.join(titles)})",
            "Keep one, and hide or delete the others",
        )
    return sheets[titles[0]] if titles else max(sheets.values(), key=len)


def _sheet_rows(sheet: Any, formulas: Any) -> list[Row]:
    lines = [
        [_cell_text(cell, formulas.cell(cell.row, cell.column)) for cell in row] for row in sheet.iter_rows()
    ]
    # A cell merged downwards, such as one patient beside several clips, speaks for each of its rows.
    for merged in sheet.merged_cells.ranges:
        for line in lines[merged.min_row : merged.max_row]:
            line[merged.min_col - 1] = lines[merged.min_row - 1][merged.min_col - 1]
    return _numbered(lines)


def _cell_text(cell: Any, formula: Any) -> str:
    match cell.value:
        case None:  # A formula whose value is empty text has the type "str".
            return UNCOMPUTED if formula.data_type == "f" and cell.data_type == "n" else ""
        case bool(value):
            return str(value).upper()
        case int(value) | float(value) if value == int(value):
            return _whole_number(int(value), cell.number_format)
        case datetime() as value if value.time() == time():
            return value.date().isoformat()
    return str(cell.value)


def _whole_number(value: int, number_format: str) -> str:
    """As shown under formats that make an ID of a number, such as `00000` or `"P"-000`."""
    parts = _FORMAT_PART.findall(number_format)
    if value < 0 or "0" not in parts or "".join(parts) != number_format:
        return str(value)
    places = parts.count("0")
    digits = str(value).zfill(places)
    first = len(digits) - places + 1
    fill = iter([digits[:first], *digits[first:]])
    return "".join(next(fill) if part == "0" else part.strip('"').removeprefix("\\") for part in parts)
