"""One side's text, as lines that know their entries, and the spacing between those lines."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fleet.git.additions.entry import Entry, Outline, Scope

_BYTE_ORDER_MARK = "\ufeff"


class Line(NamedTuple):
    """A line that is not blank. With its entry's name, one closing brace differs from the next."""

    owner: Scope
    text: str


@dataclass(frozen=True, slots=True)
class Span:
    """An entry, and where it is among a version's lines."""

    entry: Entry
    places: range
    lines: tuple[Line, ...]


class Version:
    def __init__(self, text: str, outline: Outline) -> None:
        body = text.removeprefix(_BYTE_ORDER_MARK)
        self.entries = list(outline(body))
        self.lines: list[Line] = []
        # What comes before each line, and after the last: a comma, a line ending and blank lines.
        self.gaps = [text.removesuffix(body)]
        owners = {row: (*each.scope, each.name) for each in self.entries for row in each.rows}
        commas = {each.rows[-1] for each in self.entries if each.takes_comma}
        rows, places = body.split("\n"), []
        for number, row in enumerate(rows):
            places.append(len(self.lines))
            content = row.removesuffix("\r") if row.strip() else ""
            if content:
                content = content.removesuffix(",") if number in commas else content
                self.lines.append(Line(owners.get(number, ()), content))
                self.gaps.append("")
            self.gaps[-1] += row.removeprefix(content) + ("\n" if number + 1 < len(rows) else "")
        places.append(len(self.lines))
        self._starting: defaultdict[int, list[tuple[Entry, int]]] = defaultdict(list)
        for entry in self.entries:
            self._starting[places[entry.rows.start]].append((entry, places[entry.rows.stop]))

    def spans(self, places: range) -> list[Span] | None:
        """The movable entries that these lines consist of. None if they hold anything else."""
        spans, start = [], places.start
        while start < places.stop:
            whole = [(e, stop) for e, stop in self._starting[start] if start < stop <= places.stop]
            if not whole or not whole[0][0].is_movable:
                return None
            entry, stop = whole[0]
            spans.append(Span(entry, range(start, stop), tuple(self.lines[start:stop])))
            start = stop
        return spans

    def definitions(self) -> Counter[Scope]:
        return Counter(name for entry in self.entries for name in full_names(entry))

    def is_edge(self, at: int) -> bool:
        """Whether the gap before this line is the first or the last of the file, or of a block."""
        return (
            not 0 < at < len(self.lines)
            or self.lines[at - 1].text.endswith(tuple("{[(:"))
            or self.lines[at].text.strip(" \t,;") in ("}", "]", ")")
        )

    def is_joined(self, places: Sequence[int]) -> bool:
        """Whether just a line ending comes before each of these lines."""
        return all(0 < at < len(self.lines) and self.gaps[at].count("\n") == 1 for at in places)


def full_names(entry: Entry) -> set[Scope]:
    return {(*entry.scope, name) for name in entry.defines}
