"""A card: what a person asked for, and how far it has come."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Self

from board.errors import InvalidInput
from board.usage import CacheUse, Effort, Usage

MAX_FORKS = 16


class State(StrEnum):
    DRAFT = "draft"
    QUEUED = "queued"
    RUNNING = "running"
    BLOCKED = "blocked"
    REVIEW = "review"
    MERGING = "merging"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


# The runner has it in hand, so a person cannot change it.
IN_FLIGHT = (State.RUNNING, State.MERGING)
# No more work is expected of it.
CLOSED = (State.DONE, State.CANCELLED)


class Need(StrEnum):
    """What a blocked card wants from a person."""

    ANSWER = "answer"
    PERMISSION = "permission"
    SETUP = "setup"


@dataclass(frozen=True, slots=True)
class Spec:
    """The part of a card that a person writes."""

    title: str
    body: str = ""
    after: tuple[str, ...] = ()
    verify: tuple[str, ...] = ()
    touches: tuple[str, ...] = ()
    priority: int = 0
    model: str | None = None
    review: bool = False
    # The role that works on it.
    agent: str | None = None
    # How many forks race for it.
    best_of: int = 1

    def check(self) -> None:
        if not self.title.strip():
            raise InvalidInput("The title is empty.", "Say in a line what the card is to do.")
        if len(self.title.splitlines()) > 1:
            raise InvalidInput(
                "The title has several lines, but it becomes a commit's subject.",
                "Keep one line, and put the rest in the body.",
            )
        if not all(command.strip() for command in self.verify):
            raise InvalidInput(
                "An empty check would pass any work.", "Give a command, or leave the check out."
            )
        if not 1 <= self.best_of <= MAX_FORKS:
            raise InvalidInput(
                f"A card cannot be the best of {self.best_of}.", f"Give from 1 to {MAX_FORKS}."
            )
        for text in (self.title, self.body, *self.verify, *self.touches):
            _check_text(text)


def _check_text(text: str) -> None:
    # Python hands over the bytes of an argument that is not UTF-8 as lone surrogates.
    if "\0" in text or text.encode(errors="replace").decode() != text:
        raise InvalidInput(
            f"{text[:40]!r} holds a NUL or bytes that are not UTF-8.", "Give it as UTF-8 text."
        )


@dataclass(frozen=True, slots=True)
class Work:
    """A change, as the two commits that it lies between."""

    base: str
    head: str


@dataclass(frozen=True, slots=True)
class LimitUsage:
    """What a card, or one fork of it, has used of its limits."""

    attempts: int = 0
    effort: Effort = field(default_factory=Effort)


@dataclass(frozen=True, slots=True)
class Card:
    id: str
    spec: Spec
    state: State = State.QUEUED
    # The event that added it. It orders cards, and hides the log of a removed namesake.
    born: int = 0
    # It came from a plan file, so a clone elsewhere may have worked on it.
    planned: bool = False

    # How often it was dispatched. Only the latest claim may write.
    claims: int = 0
    # Started and not retried since: it goes first, and holds the paths that it touches.
    underway: bool = False
    branched: bool = False
    attempts: int = 0
    # The attempts that were lost in the merge queue, to other cards' work.
    collisions: int = 0
    reason: str | None = None
    need: Need | None = None
    # The change to manifests that `setup` was last asked about, and whether it may run on it.
    manifests: str | None = None
    setup_allowed: bool | None = None
    # Commits that no longer apply where they should, and that this card is to bring over.
    carry: Work | None = None
    # The paths of its latest conflict, and the tree in which the agent was handed them.
    conflicted: tuple[str, ...] = ()
    conflict_tree: str | None = None
    # Its work as it stood when a person last approved or rejected it.
    reviewed: Work | None = None
    # The same, the first time.
    first_reviewed: Work | None = None
    # The commit that its work began on.
    origin: str | None = None

    summary: str = ""
    files: tuple[str, ...] = ()
    # Noted before the branch moves to it, so that after a crash git can tell whether it did.
    candidate: str | None = None
    # The tip of its own branch when that was last vetted, and so what the candidate holds.
    head: str | None = None
    commit: str | None = None
    checked: bool = False
    # Its work has reached the base, however that happened.
    delivered: bool = False

    usage: Usage = field(default_factory=Usage)
    cost: float | None = None
    effort: Effort = field(default_factory=Effort)
    cache: CacheUse = field(default_factory=CacheUse)

    # While its forks race, each has limits of its own. They are numbered from 1.
    forks: tuple[LimitUsage, ...] = ()
    # The fork that the card goes on as, once the race is over.
    winner: int | None = None

    @property
    def is_racing(self) -> bool:
        return self.spec.best_of > 1 and self.winner is None

    def limit_usage(self, fork: int | None) -> LimitUsage:
        return (
            self.forks[fork - 1] if fork and self.forks else LimitUsage(self.attempts, self.effort)
        )

    def charged(self, fork: int | None, effort: Effort, attempts: int = 0) -> Self:
        was = self.limit_usage(fork)
        now = LimitUsage(was.attempts + attempts, was.effort + effort)
        if fork and self.forks:
            return replace(self, forks=(*self.forks[: fork - 1], now, *self.forks[fork:]))
        return replace(self, attempts=now.attempts, effort=now.effort)


Cards = Mapping[str, Card]


def missing_parents(card: Card, cards: Cards) -> list[Card]:
    return [cards[parent] for parent in card.spec.after if cards[parent].state is not State.DONE]


def is_ready(card: Card, cards: Cards) -> bool:
    return card.state is State.QUEUED and not missing_parents(card, cards)


def status(card: Card, cards: Cards) -> str:
    """The state as people see it. Readiness is derived, never stored."""
    if card.state is not State.QUEUED:
        return card.state.value
    return "ready" if is_ready(card, cards) else "waiting"
