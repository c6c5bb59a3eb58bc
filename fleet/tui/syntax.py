"""Syntax colours for a diff, worked out only for the lines that come into view."""

from collections.abc import Sequence
from functools import cache

from pygments.lexers import find_lexer_class_for_filename
from textual.content import Content
from textual.highlight import highlight

from fleet.git.numbered_diff import DiffLine
from fleet.tui import styles

_BLOCK_LINES = 100


class Highlighter:
    def __init__(self, lines: Sequence[DiffLine]) -> None:
        self._lines = lines
        self._coloured: dict[int, Content] = {}

    def coloured(self, index: int) -> Content:
        if index not in self._coloured:
            self._colour(self._code_around(index))
        return self._coloured[index]

    def _code_around(self, index: int) -> range:
        """A hunk's lines go to the lexer together, so that it sees strings that span several."""
        block_start = index - index % _BLOCK_LINES
        block_end = min(block_start + _BLOCK_LINES, len(self._lines))
        start, end = index, index + 1
        while start > block_start and self._lines[start - 1].is_code:
            start -= 1
        while end < block_end and self._lines[end].is_code:
            end += 1
        return range(start, end)

    def _colour(self, indices: range) -> None:
        plain = [styles.text(self._lines[index].text) for index in indices]
        code = "\n".join(line.plain for line in plain)
        language = _language(self._lines[indices.start].file.path.rpartition("/")[2])
        # The extra line keeps the lexer from dropping blank lines at the end.
        coloured = highlight(f"{code}\n.", language=language).split(allow_blank=True)[:-1]
        # A few rare characters end a line for the lexer but not for git. Such code stays plain.
        lines = coloured if len(coloured) == len(plain) else plain
        self._coloured.update(zip(indices, lines, strict=True))


@cache
def _language(file_name: str) -> str:
    lexer = find_lexer_class_for_filename(file_name)
    return lexer.aliases[0] if lexer and lexer.aliases else "text"
