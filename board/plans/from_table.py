"""Reads CSV as spreadsheets save it, detecting the separator and the header's row."""

import csv
import io
from collections import Counter
from collections.abc import Container, Iterator
from difflib import get_close_matches
from itertools import islice

from board.plans.document import DONE_WORDS, DROPPED_WORDS, MAX_CHARS, PlanError, Table, key_of
from board.plans.model import PlanCard
from board.plans.omissions import Omissions

_SEPARATORS = ",;\t|"
_ROWS_ABOVE_THE_HEADER = 50

_KEYS = list(PlanCard.model_fields)
# What other tools call the keys that a card would be wrong without.
_OTHER_NAMES = {
    "body": ("description", "details"),
    "after": ("depends", "depends_on", "dependencies", "blocked_by", "predecessors"),
    "verify": ("check", "checks", "verification"),
    "accept": ("acceptance", "acceptance_criteria", "criteria"),
}
_NO_MISSPELLINGS = ("reviewer", "reviewers", "reviewed", "case")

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
    keys = Counter(key for key in map(key_of, header) if key in _KEYS)
    if twice := next((key for key, count in keys.items() if count > 1), None):
        raise PlanError(header_line, f"Two columns are named {twice!r}.", "Rename or remove one.")
    is_issues = "number" in map(key_of, header) and set(keys) <= {"id", "title", "body"}
    cards = []
    for line, cells in cells_under(text, {"title"}, omissions) or ():
        own = [] if is_issues else [each for each in cells if key_of(each[0]) not in _KEYS]
        for name, _ in own:
            _refuse_if_meant_as_a_key(header_line, name, keys)
            omissions.add("Columns that are left out, as cards do not have them", name)
        cards.append(card := Table.at(line))
        card.update((key_of(name), cell) for name, cell in cells if (name, cell) not in own)
        # Work that the sheet calls finished must not be done again unasked.
        if any(_says_it_ended(*each) for each in own):
            card["draft"] = True
            omissions.add(
                "Added as drafts, as their status says that they have ended", f"line {line}"
            )
    return cards


def _says_it_ended(column: str, cell: str) -> bool:
    ended = f"{DONE_WORDS} {DROPPED_WORDS}".split()
    return key_of(column) in ("status", "state") and key_of(cell.replace("'", "")) in ended


def _refuse_if_meant_as_a_key(line: int, name: str, given: Container[str]) -> None:
    """To leave out a misspelt `after` or `verify` would run cards too early, or unchecked."""
    key = key_of(name)
    near = [] if key in _NO_MISSPELLINGS else get_close_matches(key, _KEYS, n=1, cutoff=0.75)
    other = [meant for meant, names in _OTHER_NAMES.items() if key in names and meant not in given]
    if meant := near or other:
        raise PlanError(
            line,
            f"There is no key {name[:60]!r}.",
            f"Did you mean {meant[0]!r}? If not, rename the column to be left out, as 'Notes' is.",
        )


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
