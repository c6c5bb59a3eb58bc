"""The files of a diff, with the core of the change first and what tools wrote last."""

import hashlib
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from itertools import pairwise

from fleet.git.numbered_diff import DiffFile, DiffLine, NumberedDiff

_LOCK = re.compile(
    r".*\.(lock|lockb|lockfile)|(.*[-_.])?(lock|shrinkwrap)\.(json|ya?ml|toml|hcl)"
    r"|pylock\..*toml|go\.(work\.)?sum|package\.resolved"
)
_GENERATED = re.compile(r".*(\.min\.(js|css)|\.(js|css)\.map|_pb2(_grpc)?\.pyi?|\.pb\.(go|cc|h))")
_GENERATED_NOTICE = re.compile(r"\W+(@generated\b|.*generated\b.*\bdo not (edit|modify))", re.I)
_NOTICE_LINES = 5
_GLUE = re.compile(r"\..*|.*\.(md|rst|txt|adoc|toml|ya?ml|json|ini|cfg|svg)|go\.mod|__init__\.py")


class Role(IntEnum):
    """In the order of reading."""

    CODE = auto()
    TEST = auto()
    GLUE = auto()
    GENERATED = auto()
    LOCK = auto()


_FOLDED = {Role.GENERATED: "generated", Role.LOCK: "lock file"}


@dataclass(frozen=True, slots=True)
class FileView:
    file: DiffFile
    # Without its heading.
    lines: range
    role: Role
    # Why it starts folded, or empty.
    folded: str
    # Changes with the lines that the card adds or removes here, and not when they only shift.
    revision: str
    # "new", "deleted" or empty.
    change: str


def in_reading_order(
    diff: NumberedDiff, is_test: Callable[[str], bool], noted: Collection[str | None] = ()
) -> list[FileView]:
    """The `noted` paths have a finding or a comment, so they are not folded."""
    starts = [*(file.first_line for file in diff.files), len(diff.lines)]
    views = []
    for file, (start, end) in zip(diff.files, pairwise(starts), strict=True):
        lines = diff.lines[start + 1 : end]
        role = _role(file.path, lines, is_test)
        folded = "" if file.path in noted else _FOLDED.get(role, "")
        own, revision = range(start + 1, end), _revision(file, lines)
        views.append(FileView(file, own, role, folded, revision, _change(lines)))
    return sorted(views, key=lambda view: (view.role, view.file.path.split("/")[:-1]))


def _change(lines: Sequence[DiffLine]) -> str:
    found = lines and lines[0].kind == "note" and re.match("(new|deleted) file", lines[0].text)
    return found[1] if found else ""


def _role(path: str, lines: Sequence[DiffLine], is_test: Callable[[str], bool]) -> Role:
    name = path.rpartition("/")[2].lower()
    if _LOCK.fullmatch(name):
        return Role.LOCK
    if _GENERATED.fullmatch(name) or _says_it_is_generated(lines):
        return Role.GENERATED
    if is_test(path):
        return Role.TEST
    return Role.GLUE if _GLUE.fullmatch(name) else Role.CODE


def _says_it_is_generated(lines: Sequence[DiffLine]) -> bool:
    """A notice that the card puts on an old file does not count: it would hide the card's edits."""
    is_new = _change(lines) == "new"
    return any(
        _GENERATED_NOTICE.match(line.text)
        for line in lines
        if line.number <= _NOTICE_LINES and line.kind == ("+" if is_new else " ")
    )


def _revision(file: DiffFile, lines: Sequence[DiffLine]) -> str:
    changed = [each for each in lines if each.kind != " " and not each.is_hunk_heading]
    text = "\n".join(each.kind + each.text for each in changed)
    # The lines do not show all of a binary file, or of one that was cut.
    is_whole = any(each.is_code for each in changed) and not any(each.is_cut for each in changed)
    content = text if is_whole else text + file.blob
    return hashlib.sha256(content.encode(errors="surrogateescape")).hexdigest()[:16]
