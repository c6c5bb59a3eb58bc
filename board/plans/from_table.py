"""Reads CSV as spreadsheets save it, detecting the separator and the header's row."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from board.plans.document import MAX_CHARS, PlanError, Table, key_of
from board.plans.omissions import Omissions

_SEPARATORS = ",;\t|"
_ROWS_ABOVE_THE_HEADER = 50

_Row = tuple[int, list[str]]
# Each with its column's name.
_Cells = list[tuple[str, str]]


def has_header(text: str) -> bool:
    return _find_header(text, {"title"}) is not None


def read_table(text: str, omissions: Omissions) -> list[Table]:
    if not (found := _find_header(text, {"title"})):
        raise PlanError(
            None, "No row has a column named title.", "Add a header, such as id,title,body."
        )
    _, (header_line, header) = found
    keys = Counter(map(key_of, header))
    if twice := next((key for key, count in keys.items() if key and count > 1), None):
        raise PlanError(header_line, f"Two columns are named {twice!r}.", "Rename or remove one.")
    cards = []
    for line, cells in cells_under(text, {"title"}, omissions) or ():
        cards.append(card := Table.at(line))
        card.update((key_of(name), cell) for name, cell in cells)
    return cards


def cells_under(text: str, keys: set[str], omissions: Omissions) -> list[tuple[int, _Cells]] | None:
    """Each row's line, and its cells that are not empty. None if no header has all these keys."""
    if not (found := _find_header(text, keys)):
        return None
    separator, (header_line, header) = found
    rows, header_keys = [], list(map(key_of, header))
    for line, cells in _rows(text, separator, strict=True):
        if not any(map(str.strip, cells)) or list(map(key_of, cells)) == header_keys:
            continue
        if line < header_line:
            omissions.add("Lines above the header", str(line))
        else:
            rows.append((line, _named(line, header, cells)))
    return rows


def _named(line: int, header: list[str], cells: list[str]) -> _Cells:
    filled = [(column, cell.strip()) for column, cell in enumerate(cells) if cell.strip()]
    for column, cell in filled:
        if column >= len(header) or not key_of(header[column]):
            raise PlanError(
                line,
                f"Column {column + 1} holds {cell[:40]!r}, and has no name in the header.",
                "Put double quotes around text that holds the separator.",
            )
    return [(header[column].strip(), cell) for column, cell in filled]


def _find_header(text: str, keys: set[str]) -> tuple[str, _Row] | None:
    """Find the row with these columns, and the separator that gives it the most columns."""
    candidates = [
        (separator, row)
        for separator in _SEPARATORS
        for row in islice(_rows(text[:100_000], separator), _ROWS_ABOVE_THE_HEADER)
        if keys <= set(map(key_of, row[1]))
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
