"""Reads the shape of a card's diff, once, so that comparing a whole group needs no git."""

import asyncio
import os
import re
from collections.abc import Iterator
from itertools import groupby

from board.cards import Card, Work
from board.shapes import MAX_FILES, FileShape, Hunk, Shape, edits_in, role_of
from fleet.git.blobs import PLAIN_FILE, read_blob
from fleet.git.patch import FileChange, Patch
from fleet.git.repository import Repository

_MAX_BYTES = 1_000_000
_AT_TOP = re.compile(r"@@ \S+ \+1[ ,]")


async def shape_of(
    repository: Repository, card: Card, work: Work, patch: Patch | None = None
) -> Shape | None:
    """None unless `--each` made the card."""
    if not card.item:
        return None
    patch = patch or await Patch.of(repository, work)
    if len(patch.files) > MAX_FILES:
        return Shape(work.base, work.head, None)
    files = [await _file_shape(repository, file, card.item) for file in patch.files]
    return Shape(work.base, work.head, tuple(files))


async def _file_shape(repository: Repository, file: FileChange, item: str) -> FileShape:
    path = os.fsencode(file.before or file.path).decode(errors="replace")
    role, kind = role_of(path, item), _kind(file, item)
    if not file.after:
        return FileShape(role, path, kind, edits=())
    if max(file.size, sum(each.end - each.start for each in file.sections)) > _MAX_BYTES:
        return FileShape(role, path, kind)
    content, hunks = os.fsdecode(await read_blob(repository.git, file.blob)), [*_hunks(file)]
    lines = sum(len(hunk.removed) + len(hunk.added) for hunk in hunks)
    edits = None if "\0" in content else await asyncio.to_thread(edits_in, hunks, item, content)
    return FileShape(role, path, kind, lines, edits)


def _kind(file: FileChange, item: str) -> str:
    if not file.after:
        return "deletes"
    kind = "changes" if file.before else "creates"
    if file.before and file.before != file.after:
        kind = f"moves to {role_of(file.after, item)!r}"
    header = (line for section in file.sections for line in section.header())
    has_new_mode = any(line.startswith(("new mode", "new file mode")) for line in header)
    is_plain = not has_new_mode or (not file.before and file.mode == PLAIN_FILE)
    return kind if is_plain else f"{kind}, with the mode {file.mode},"


def _hunks(file: FileChange) -> Iterator[Hunk]:
    lines, heading = (line for section in file.sections for line in section.hunks()), ""
    for is_heading, run in groupby(lines, lambda line: line.startswith("@@")):
        if is_heading:
            heading = next(run)
            continue
        body = list(run)
        removed, added = ([line[1:] for line in body if line[:1] == sign] for sign in "-+")
        yield Hunk(removed, added, bool(_AT_TOP.match(heading)))
