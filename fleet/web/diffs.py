"""A diff for the page. Its colours are a view of their own, so the text does not wait for them."""

import asyncio
from collections.abc import Iterator, Sequence
from itertools import groupby
from zlib import crc32

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Comment, Keyword, Name, Number, String
from starlette.requests import Request

from board.evidence import Finding
from fleet.api import review, work
from fleet.git.numbered_diff import DiffLine, NumberedDiff
from fleet.views.reading import Reading
from fleet.views.reading.files import FileView
from fleet.views.reading.grading import is_about_a_criterion
from fleet.views.reading.notes import edits_of
from fleet.web import comments
from fleet.web.boards import Board
from fleet.web.endpoints import Json, view
from fleet.web.versions import version_of

# A file that does not fit is sent when the person opens it.
LINES_AT_ONCE = 8000
MAX_FILE_LINES = 20_000
_KINDS = {Comment: "c", Keyword: "k", String: "s", Number: "n", Name.Function: "f", Name.Class: "f"}

# A line's text, in pieces that each have a kind.
_Pieces = list[tuple[str, str]]


def finding_json(rank: int, finding: Finding) -> Json:
    return {
        "id": f"finding-{rank}",
        "text": finding.text,
        "place": finding.place,
        "isDoubt": finding.is_doubt,
        "isAboutCriterion": is_about_a_criterion(finding),
        "edits": edits_of(finding),
        "repeat": finding.repeat,
    }


async def _read(board: Board, request: Request) -> tuple[str, Reading]:
    fleet, query = board.fleet, request.query_params
    card = (await fleet.card(request.path_params["card"])).card
    shown = await work.work_of(fleet, card)
    diff = await work.numbered_diff(
        fleet, card, shown, since_review="since" in query, previous=NumberedDiff()
    )
    return version_of(card, shown), await review.reading_of(fleet, card, diff)


async def _diff(board: Board, request: Request) -> Json:
    version, reading = await _read(board, request)
    sent = _lines_to_send(reading, request.query_params.get("file"))
    moves = _moves(reading)
    return {
        "version": version,
        "files": [_file(each, sent.get(each.file.path), moves) for each in reading.files],
        "findings": [
            finding_json(rank, each.note) | _place(reading.diff, each.index)
            for rank, each in enumerate(reading.findings)
        ],
        "comments": [
            comments.as_json(each.note) | _place(reading.diff, each.index)
            for each in reading.comments
        ],
    }


def _lines_to_send(reading: Reading, only: str | None) -> dict[str, list[DiffLine]]:
    """Those of the file that is named, or else of as many unfolded files as fit."""
    sent, room = {}, LINES_AT_ONCE
    for each in reading.files:
        if each.file.path == only if only else not each.folded and len(each.lines) <= room:
            lines = each.lines[:MAX_FILE_LINES]
            sent[each.file.path] = reading.diff.lines[lines.start : lines.stop]
            room -= len(lines)
    return sent


def _file(view: FileView, lines: Sequence[DiffLine] | None, moves: Sequence[Json]) -> Json:
    file = view.file
    return {
        "path": file.path,
        "added": file.added,
        "removed": file.removed,
        "change": view.change,
        "folded": view.folded,
        "revision": view.revision,
        "length": len(view.lines),
        "lines": lines and [(line.kind, line.number, line.text) for line in lines],
        "digest": lines and _digest(lines),
        "moves": [each for each in moves if each["path"] == file.path],
    }


def _place(diff: NumberedDiff, index: int | None) -> Json:
    """`at` counts the file's lines from 0. It is -1 for the file as a whole."""
    if index is None:
        return {"path": None, "at": -1}
    file = diff.lines[index].file
    return {"path": file.path, "at": index - file.first_line - 1}


def _moves(reading: Reading) -> list[Json]:
    """Both ends of each move."""
    diff = reading.diff

    def end(here: range, way: str, there: range) -> Json:
        other = diff.lines[there.start]
        label = f"Moved {way} {other.file.path}:{other.number}"
        return _place(diff, here.start) | {
            "id": f"move-{here.start}",
            "size": len(here),
            "label": label,
            "other": f"move-{there.start}",
        }

    return [
        each
        for move in reading.moves
        for each in (end(move.removed, "to", move.added), end(move.added, "from", move.removed))
    ]


def _digest(lines: Sequence[DiffLine]) -> str:
    text = "\n".join(f"{line.kind}{line.text}" for line in lines)
    return f"{len(lines)}-{crc32(text.encode(errors='surrogateescape')):x}"


async def _colours(board: Board, request: Request) -> dict[str, list[_Pieces | None]]:
    """The pieces of each line, by its file's digest."""
    _, reading = await _read(board, request)
    sent = _lines_to_send(reading, request.query_params.get("file"))
    return await asyncio.to_thread(
        lambda: {_digest(lines): list(_coloured(path, lines)) for path, lines in sent.items()}
    )


def _coloured(path: str, lines: Sequence[DiffLine]) -> Iterator[_Pieces | None]:
    lexer = find_lexer_class_for_filename(path.rpartition("/")[2])
    for is_code, group in groupby(lines, lambda line: line.is_code):
        hunk = [line.text for line in group]
        yield from (lexer and is_code and _lexed(lexer(), hunk)) or [None] * len(hunk)


def _lexed(lexer: Lexer, hunk: list[str]) -> list[_Pieces] | None:
    """A hunk's lines go to the lexer together, so that it sees strings that span several."""
    rows: list[_Pieces] = [[]]
    for _, token, text in lexer.get_tokens_unprocessed("".join(f"{line}\n" for line in hunk)):
        kind = next((_KINDS[each] for each in token.split() if each in _KINDS), "")
        first, *others = text.split("\n")
        rows[-1].append((kind, first))
        rows += [[(kind, other)] for other in others]
    joined = [
        [(kind, "".join(text for _, text in same)) for kind, same in groupby(row, lambda p: p[0])]
        for row in rows[:-1]
    ]
    is_faithful = ["".join(text for _, text in row) for row in joined] == hunk
    return joined if is_faithful else None


ROUTES = [view("/cards/{card}/diff", _diff), view("/cards/{card}/colours", _colours)]
