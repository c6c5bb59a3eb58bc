"""Reads other tools' backlogs.

detection.py   Picks the reader: `backlog_md.py`, `beads.py`, `bmad.py`, `task_master.py`,
               `task_lists.py` (spec-kit, Kiro and OpenSpec) or `trackers.py` (Jira and Linear).
flattening.py  Turns the items that a reader finds into cards.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import PurePath

from board.plans.document import DONE_WORDS, DROPPED_WORDS, key_of
from board.plans.omissions import Omissions

Beside = Callable[[str], Iterable[str]]


def nothing_beside(_glob: str) -> Iterable[str]:
    return ()


class ItemState(Enum):
    OPEN = auto()
    # Put off, or optional. It becomes a draft.
    HELD = auto()
    DONE = auto()
    DROPPED = auto()


@dataclass
class Item:
    id: str
    title: str
    place: str
    body: str = ""
    status: ItemState = ItemState.OPEN
    priority: int = 0
    after: list[str] = field(default_factory=list)
    # The item that this one is a part of.
    parent: str | None = None
    # Whether it only groups its parts, as an epic does.
    is_group: bool = False


@dataclass(frozen=True)
class BacklogFile:
    text: str
    path: PurePath
    omissions: Omissions
    # Gives the text of each file that a glob matches, from this file's folder.
    beside: Beside = nothing_beside

    def status(self, word: object) -> ItemState:
        known = _STATUSES.get(key_of(str(word or "open").replace("'", "")))
        if not known:
            self.omissions.add("Statuses that were taken for open", str(word))
        return known or ItemState.OPEN

    def priority(self, word: object) -> int:
        if (known := _PRIORITIES.get(key_of(str(word or "none")))) is None:
            self.omissions.add("Priorities that were taken for medium", str(word))
        return known or 0

    def note_unused(self, fields: Mapping[str, object], used: Iterable[str]) -> None:
        taken = set(map(key_of, used))
        unused = (name for name, value in fields.items() if value and key_of(name) not in taken)
        self.omissions.add("Fields that cards do not have", *unused)


def sections(*titled: tuple[str, object]) -> str:
    """A card's body. The first part needs no heading."""
    parts = ((title, str(text).strip()) for title, text in titled if text)
    return "\n\n".join(f"{title}:\n{text}" if title else text for title, text in parts if text)


_STATUSES = {
    word: status
    for status, words in {
        ItemState.OPEN: "open pending new to_do todo backlog ready triage reopened in_progress "
        "selected_for_development ready_for_dev ready_for_development approved inprogress",
        ItemState.HELD: "deferred blocked draft on_hold review in_review pinned drafted "
        "ready_for_review ready_for_done",
        ItemState.DONE: DONE_WORDS,
        ItemState.DROPPED: DROPPED_WORDS,
    }.items()
    for word in words.split()
}
_PRIORITIES = {
    word: priority
    for priority, words in {
        2: "urgent highest critical blocker",
        1: "high major",
        0: "medium normal none no_priority",
        -1: "low minor",
        -2: "lowest trivial",
    }.items()
    for word in words.split()
}
