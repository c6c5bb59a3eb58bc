"""Reads CSV as spreadsheets save it, detecting the separator and the header's row."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from board.plans.document import MAX_CHARS, PlanError, Table, key_of

_SEPARATORS = ",;\t|"
_ROWS_ABOVE_THE_HEADER = 50

_Row = tuple[int, list[str]]


def has_header(text: str) -> bool:
    return _find_header(text) is not None


def read_table(text: str) -> list[Table]:
    if not (found := _find_header(text)):
        raise PlanError(
            None, "No row has a column named title.", "Add a header, such as id,title,body."
        )
    separator, (header_line, header) = found
    keys = [key_of(name) for name in header]
    if twice := next((key for key, count in Counter(keys).items() if key and count > 1), None):
        raise PlanError(header_line, f"Two columns are named {twice!r}.", "Rename or remove one.")
    rows = (row for row in _rows(text, separator, strict=True) if row[0] > header_line)
    return [
        _card(line, keys, cells)
        for line, cells in rows
        if any(map(str.strip, cells)) and list(map(key_of, cells)) != keys
    ]


def _card(line: int, keys: list[str], cells: list[str]) -> Table:
    card = Table.at(line)
    for column, cell in enumerate(cells):
        if cell.strip() and (column >= len(keys) or not keys[column]):
            raise PlanError(
                line,
                f"Column {column + 1} holds {cell[:40]!r}, and has no name in the header.",
                "Put double quotes around text that holds the separator.",
            )
        if cell.strip():
            card[keys[column]] = cell.strip()
    return card


def _find_header(text: str) -> tuple[str, _Row] | None:
    """Find the row with a `title` column, and the separator that gives it the most columns."""
    candidates = [
        (separator, row)
        for separator in _SEPARATORS
        for row in islice(_rows(text[:100_000], separator), _ROWS_ABOVE_THE_HEADER)
        if "title" in map(key_of, row[1])
    ]
    return max(candidates, key=lambda each: sum(map(bool, each[1][1])), default=None)


def _rows(text: str, separator: str, *, strict: bool = False) -> Iterator[_Row]:
    csv.field_size_limit(MAX_CHARS)
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            fix = 'Close each quote, and write a quote within quotes as "".'
            raise PlanError(line, f"This row cannot be read ({error}).", fix) from None
