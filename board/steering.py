"""What binds a card, and what its agent has yet to hear. No I/O.

A directive is a person's decision, or one version of a plan's brief or of a rules file. Its text
never changes, so a card only has to remember the ids of those that it has heard.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto

from board import rule_scope
from board.cards import Card, Need, State
from board.groups import group_of

# Each conversation keeps a decision whole, through every compaction.
MAX_DECISION_CHARS = 10_000


class Kind(StrEnum):
    """Each value is the start of an id, which a number follows."""

    DECISION = "d"
    BRIEF = "brief-"
    RULES = "rules-"


@dataclass(frozen=True, slots=True)
class Directive:
    kind: Kind
    # Empty for a brief or a rules file that was removed.
    text: str
    # The agent's question that a decision answered, or the `rule_scope` of rules.
    about: str = ""
    # It binds the group or the cards that these name, and with neither the whole board.
    group: str | None = None
    cards: frozenset[str] = frozenset()
    # Whether it also binds work that had landed before it.
    reopens: bool = False
    dropped: bool = False
    # `added` gives these two. The second is the id of the board's latest event at the time.
    number: int = 0
    serial: int = 0

    @property
    def id(self) -> str:
        return f"{self.kind}{self.number}"

    @property
    def is_decision(self) -> bool:
        return self.kind is Kind.DECISION

    def binds(self, card: Card) -> bool:
        is_named = not self.cards or card.id in self.cards
        return is_named and self.group in (None, group_of(card)) and not self.dropped

    def concerns(self, files: Collection[str]) -> bool:
        """False only for rules whose paths have none of these files."""
        if self.kind is not Kind.RULES or not self.about or rule_scope.topic_of(self.about):
            return True
        return any(rule_scope.covers(self.about, file) for file in files)

    def replaces(self, other: "Directive") -> bool:
        """Whether the two are versions of one brief or rules file."""
        if self.is_decision or (self.kind, self.about) != (other.kind, other.about):
            return False
        return not (self.cards and other.cards and self.cards.isdisjoint(other.cards))


def added(directives: Sequence[Directive], new: Directive, serial: int) -> list[Directive]:
    """The directives with the new one last, and without its earlier versions."""
    number = max((each.number for each in directives if each.kind is new.kind), default=0) + 1
    kept = [each for each in directives if not new.replaces(each)]
    return [*kept, replace(new, number=number, serial=serial)]


@dataclass(frozen=True, slots=True)
class News:
    """What an agent is told at its next turn."""

    new: tuple[Directive, ...]
    # The decisions that it has heard, and that no longer bind it.
    lifted: tuple[Directive, ...]


def news(card: Card, directives: Sequence[Directive], heard: Collection[str]) -> News:
    return News(
        tuple(d for d in directives if d.id not in heard and d.binds(card)),
        tuple(d for d in directives if d.is_decision and d.id in heard and not d.binds(card)),
    )


def unheard(card: Card, directives: Sequence[Directive]) -> list[Directive]:
    """What the card's agent must hear before the card may land, or be delivered."""
    found = [] if card.landing.delivered else list(news(card, directives, card.heard).new)
    # A card that only left the stack with its parent still counts as landed work.
    if card.state is State.DONE or (card.state is State.MERGING and card.landing.withdrawn):
        found = [each for each in found if each.reopens]
    if card.state in (State.REVIEW, State.MERGING) and card.branch.files:
        found = [each for each in found if each.concerns(card.branch.files)]
    if card.state in (State.REVIEW, State.MERGING, State.DONE) and not card.progress.claims:
        # No agent here made this work: an earlier clone did, or it is a revert that a person
        # asked for, knowing what they had decided by then.
        found = [d for d in found if d.is_decision and (card.planned or d.serial >= card.serial)]
    return found


class Reach(Enum):
    """How a card comes to hear a directive."""

    REOPENS = auto()  # it leaves its stack, and goes back to its agent
    RETURNS = auto()  # it has finished, and goes back to its agent
    MAY_ANSWER = auto()  # it goes on, and asks again if its question is still open
    NEXT_TURN = auto()
    NEXT_START = auto()


def reach(card: Card, directives: Sequence[Directive]) -> Reach | None:
    """None if the card has nothing to hear."""
    if not (owed := unheard(card, directives)):
        return None
    if card.need is Need.ANSWER and card.progress.claims and any(d.is_decision for d in owed):
        return Reach.MAY_ANSWER
    return {
        State.DONE: Reach.REOPENS,
        State.MERGING: Reach.RETURNS,
        State.REVIEW: Reach.RETURNS,
        State.RUNNING: Reach.NEXT_TURN,
    }.get(card.state, Reach.NEXT_START)


def decisions_heard(card: Card) -> list[str]:
    return [each for each in card.heard if each.rstrip("0123456789") == Kind.DECISION]
