"""A unified diff as numbered lines, with syntax colours worked out only for what is looked at."""

import codecs
import re
from dataclasses import dataclass, field
from functools import cache

from pygments.lexers import find_lexer_class_for_filename
from textual.content import Content
from textual.highlight import highlight

from fleet.tui import styles

_LONGEST_LINE = 2000
_CUT = " … (cut here: `fleet diff` has the whole line)"
_COLOURED_AT_ONCE = 100
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_NOTES = ("Binary files", "rename from", "new file", "deleted file", "old mode", "new mode")


@dataclass(slots=True)
class File:
    path: str
    first_line: int
    added: int = 0
    removed: int = 0
    language: str = "text"


@dataclass(frozen=True, slots=True)
class Line:
    # "file", "note", or the sign that a line of code has in the diff.
    kind: str
    text: str
    file: File
    number: int = 0

    @property
    def is_code(self) -> bool:
        return self.number > 0


@dataclass
class Diff:
    files: list[File] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    # Of its longest line on screen.
    width: int = 0
    _coloured: dict[int, Content] = field(default_factory=dict)

    def coloured(self, index: int) -> Content:
        if index not in self._coloured:
            self._colour_around(index)
        return self._coloured[index]

    def _colour_around(self, index: int) -> None:
        """A hunk's lines go to the lexer together, so that it sees strings that span several."""
        first = last = index
        block = index // _COLOURED_AT_ONCE * _COLOURED_AT_ONCE
        while first > block and self.lines[first - 1].is_code:
            first -= 1
        while (
            last + 1 < min(block + _COLOURED_AT_ONCE, len(self.lines))
            and self.lines[last + 1].is_code
        ):
            last += 1
        plain = [styles.text(line.text) for line in self.lines[first : last + 1]]
        code = "\n".join(line.plain for line in plain)
        lines = highlight(f"{code}\n.", language=self.lines[index].file.language).split(
            allow_blank=True
        )
        # A few rare characters end a line for the lexer, and not for git.
        self._coloured.update(
            enumerate(lines[:-1] if len(lines) == len(plain) + 1 else plain, first)
        )


def parse(text: str) -> Diff:
    diff, old, new, in_hunk = Diff(), 0, 0, False
    for raw in text.split("\n") if text else ():
        if raw.startswith("diff --git "):
            diff.files.append(file := File(_path(raw), len(diff.lines)))
            file.language, in_hunk = _language(file.path.rpartition("/")[2]), False
            diff.lines.append(Line("file", "", file))
        elif hunk := _HUNK.match(raw):
            old, new, in_hunk = int(hunk[1]), int(hunk[2]), True
            diff.lines.append(Line("note", raw[:_LONGEST_LINE], file))
        elif in_hunk and (sign := raw[:1] or " ") in "+- ":
            code = raw[1:_LONGEST_LINE].removesuffix("\r") + _CUT * (len(raw) > _LONGEST_LINE)
            diff.lines.append(Line(sign, code, file, old if sign == "-" else new))
            old, new = old + (sign != "+"), new + (sign != "-")
            diff.width = max(diff.width, _width(code))
            file.added, file.removed = file.added + (sign == "+"), file.removed + (sign == "-")
        elif raw.startswith("rename to "):
            file.path = _unquoted(raw.removeprefix("rename to "))
        elif in_hunk or raw.startswith(_NOTES):
            diff.lines.append(Line("note", "a binary file" if raw[0] == "B" else raw, file))
    return diff


def _width(code: str) -> int:
    return len(code) if code.isascii() and code.isprintable() else styles.text(code).cell_length


def _path(header: str) -> str:
    """Both names are the same but for a rename, which says its new name again later."""
    names = header.removeprefix("diff --git ")
    return _unquoted(names[len(names) // 2 + 1 :]).removeprefix("b/")


def _unquoted(name: str) -> str:
    if not (name.startswith('"') and name.endswith('"')):
        return name
    escaped = name[1:-1].encode(errors="surrogateescape")
    return codecs.decode(escaped, "unicode_escape").encode("latin-1").decode(errors="replace")


@cache
def _language(file_name: str) -> str:
    lexer = find_lexer_class_for_filename(file_name)
    return lexer.aliases[0] if lexer and lexer.aliases else "text"
