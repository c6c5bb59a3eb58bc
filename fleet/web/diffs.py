"""A diff for the page. Code is sent as pieces of text with their kinds, and never as HTML."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Comment, Keyword, Name, Number, String

from fleet.git.numbered_diff import DiffFile, DiffLine, NumberedDiff
from fleet.web.endpoints import Json

# A larger file is sent when the person opens it.
LINES_AT_ONCE = 3000
MAX_FILE_LINES = 20_000
_KINDS = {Comment: "c", Keyword: "k", String: "s", Number: "n", Name.Function: "f", Name.Class: "f"}

_Pieces = list[tuple[str, str]]


def as_json(diff: NumberedDiff, only: str | None) -> list[Json]:
    """Each file. Lines come with the file that is named in `only`, or else with as many as fit."""
    files, room = [], LINES_AT_ONCE
    for file, group in groupby(diff.lines, lambda line: line.file):
        lines = list(group)[1:]
        entry: Json = {"path": file.path, "added": file.added, "removed": file.removed}
        if file.path == only if only else len(lines) <= room:
            entry["lines"] = list(_lines(file, lines[:MAX_FILE_LINES]))
            entry["cut"] = max(len(lines) - MAX_FILE_LINES, 0)
            room -= len(lines)
        files.append(entry)
    return files


def _lines(file: DiffFile, lines: Sequence[DiffLine]) -> Iterator[Json]:
    for is_code, group in groupby(lines, lambda line: line.is_code):
        hunk = list(group)
        pieces = _coloured(file.path, hunk) if is_code else [[("", line.text)] for line in hunk]
        for line, its_pieces in zip(hunk, pieces, strict=True):
            yield {"kind": line.kind, "number": line.number, "pieces": its_pieces}


def _coloured(path: str, hunk: Sequence[DiffLine]) -> list[_Pieces]:
    """A hunk's lines go to the lexer together, so that it sees strings that span several."""
    plain = [[("", line.text)] for line in hunk]
    if not (lexer := find_lexer_class_for_filename(path.rpartition("/")[2])):
        return plain
    rows: list[_Pieces] = [[]]
    for _, token, text in lexer().get_tokens_unprocessed("".join(f"{i.text}\n" for i in hunk)):
        kind = next((_KINDS[each] for each in token.split() if each in _KINDS), "")
        first, *others = text.split("\n")
        rows[-1].append((kind, first))
        rows += [[(kind, other)] for other in others]
    joined = [
        [(kind, "".join(text for _, text in same)) for kind, same in groupby(row, lambda p: p[0])]
        for row in rows[:-1]
    ]
    is_faithful = ["".join(text for _, text in row) for row in joined] == [i.text for i in hunk]
    return joined if is_faithful else plain
