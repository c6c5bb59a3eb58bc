"""`fleet add --from-comments`: a card for each comment in the code that asks for one."""

import hashlib
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from board.ids import IdAllocator
from board.plans.matching import PlanChanges
from board.plans.model import PlanCard
from board.plans.omissions import Omissions
from board.plans.reading import Plan, PlanEntry
from fleet import text_files
from fleet.api.importing import apply
from fleet.api.open_board import OpenBoard
from fleet.formatting import escape_controls, one_line
from fleet.git.base import DETACHED, Base, checked_out_branch
from fleet.git.command import Git

_TODO, _AI = "TODO(fleet):", "AI!"
_LEADER = re.compile(r"(?:^|\s)(?:#+|//+!?|\{?/\*+|<!--|--|;+|%+)|^\s*\*")
_CLOSER = re.compile(r"\s*(\*/\}?|-->)\s*$")
# What grep's extended expressions give a meaning. `re.escape` escapes more, of which grep warns.
_SPECIAL = re.compile(r"[\\.[()*+?{|^$]")
_PROSE = (".md", ".mdx", ".rst", ".txt")
_MAX_LINE_CHARS = 2000


@dataclass(frozen=True, slots=True)
class _Todo:
    path: str
    line: int
    # The comment on the marked line, and what the lines that belong to it say.
    comment: str
    text: str
    # What starts the comment, such as `#`.
    sign: str
    is_utf8: bool = True


async def import_comments(fleet: OpenBoard, *, dry_run: bool = False) -> PlanChanges:
    """Add a card for each comment that is committed on the base, where cards start."""
    repository, omissions = fleet.project.repository, Omissions()
    name = await fleet.default_base()
    if name == DETACHED:  # the board is new
        name = checked_out_branch(fleet.project.checkout) or DETACHED
    base = await Base.named(repository, name)
    committed = await _find(repository.git, await base.tip())
    known = {(each.path, each.comment) for each in committed}
    for each in await _find(repository.git, None):
        if (each.path, each.comment) not in known:
            omissions.add(f"Left out, until committed on {base.name}", f"{each.path}:{each.line}")
    alike = defaultdict(list)
    for each in committed:
        if not each.text:
            omissions.add("Left out, as they ask for nothing", f"{each.path}:{each.line}")
        else:
            alike[each.path, each.comment].append(each)
    return await apply(
        fleet, Plan(None, list(map(_entry, alike.values())), omissions), dry_run=dry_run
    )


async def _find(git: Git, commit: str | None) -> list[_Todo]:
    """The marked comments in the commit, or with None in the user's files."""
    search = ("grep", "-l", "-z", "-I", "-F", "-e", _TODO, "-e", _AI, commit or "--untracked")
    found: list[_Todo] = []
    for name in (await git.try_run(*search)).text.split("\0")[:-1]:
        content = await git.blob(name) if commit else (git.folder / name).read_bytes()
        lines = text_files.decode(content).split("\n")
        for each in _requests(name.removeprefix(f"{commit}:"), lines):
            found.append(replace(each, is_utf8=each.comment.encode(errors="replace") in content))
    return found


def _requests(path: str, lines: Sequence[str]) -> Iterator[_Todo]:
    def alone(line: str) -> str:
        """The comment of a line that has nothing else, and no marker of its own."""
        comment = _comment(path, line)[1] if _LEADER.match(line.lstrip()) else ""
        return "" if _TODO in comment or _AI in comment else comment

    for index, line in enumerate(lines):
        sign, comment = _comment(path, line) if _TODO in line or _AI in line else ("", "")
        if comment.startswith((_TODO, _AI)):
            first = comment.removeprefix(_TODO).removeprefix(_AI)
            parts = [first, *takewhile(bool, map(alone, lines[index + 1 :]))]
        elif comment.endswith(f" {_AI}"):
            above = list(takewhile(bool, map(alone, reversed(lines[:index]))))
            parts = [*reversed(above), comment.removesuffix(_AI)]
        else:
            continue
        yield _Todo(path, index + 1, comment, " ".join(" ".join(parts).split()), sign)


def _comment(path: str, line: str) -> tuple[str, str]:
    """How the line's comment starts, and its text. A comment's sign within quotes starts none."""
    for leader in _LEADER.finditer(line) if len(line) < _MAX_LINE_CHARS else ():
        is_quoted = any(line[: leader.start()].count(quote) % 2 for quote in "\"'`")
        if not is_quoted and (leader[0].endswith("<!--") or not path.endswith(_PROSE)):
            return leader[0].strip(), _CLOSER.sub("", line[leader.end() :]).strip()
    return "", ""


def _entry(places: Sequence[_Todo]) -> PlanEntry:
    """One card for equal comments in a file. Its id leaves out the line, which can move."""
    first = places[0]
    digest = hashlib.sha256(ascii((first.path, first.comment)).encode()).hexdigest()[:4]
    where = ", ".join(f"{each.path}:{each.line}" for each in places)
    # Equal lines may go on differently in the lines next to them.
    asked = "\n\n".join(dict.fromkeys(each.text for each in places))
    body = f"A comment at {where} asks for this:\n\n{asked}\n\nDo it, and remove the comment."
    card = PlanCard(
        id=f"{IdAllocator(()).name(first.text)}-{digest}",
        title=escape_controls(one_line(first.text, 72)),
        body=escape_controls(body),
        verify=list(dict.fromkeys(map(_check, places))),
    )
    return PlanEntry(where, card)


def _check(todo: _Todo) -> str:
    """A command that passes once the comment is gone. A longer one with its words is another."""
    sign, comment = (_SPECIAL.sub(r"\\\g<0>", text) for text in (todo.sign, todo.comment))
    pattern = rf"{sign}\s*{comment}\s*(\*/[}}]?|-->)?\s*$"
    grep = "grep"
    if not todo.is_utf8:  # a check is UTF-8 text, so it cannot spell the file's other letters
        grep, pattern = "LC_ALL=C grep", re.sub("[^\0-\x7f]", "..?", pattern)
    return f"! {grep} -qE -e {shlex.quote(pattern)} -- {shlex.quote(todo.path)}"
