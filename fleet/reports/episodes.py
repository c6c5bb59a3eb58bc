"""A card's log as whole conversations, each with the verdict of its checks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from board.cards import Card, State
from board.events import Event, EventType

SPOKEN = (
    EventType.CONVERSATION_STARTED,
    EventType.USER_MESSAGE,
    EventType.REPLY,
    EventType.TOOL_RESULT,
)


@dataclass(frozen=True, slots=True)
class Episode:
    card: Card
    fork: int | None
    # As it was said: what compaction later cut is all there.
    turns: Sequence[Event]
    compacted: bool
    # 1 if its checks passed, and 0 if it failed. None where that is not settled.
    reward: float | None

    @property
    def id(self) -> str:
        return f"{self.card.id}-{self.turns[0].id}"

    @property
    def prefix(self) -> str:
        return str(self.turns[0].data["prefix"])

    @property
    def model(self) -> str:
        return next(str(turn.data["model"]) for turn in self.turns if turn.type is EventType.REPLY)


def episodes(card: Card, history: Sequence[Event]) -> Iterator[Episode]:
    """Of those that have ended. Helpers' conversations have no verdict, and are left out."""
    own = [event for event in history if not event.aside]
    for fork in dict.fromkeys(e.fork for e in own if e.type is EventType.CONVERSATION_STARTED):
        events = [event for event in own if event.fork in (None, fork)]
        starts = [
            n for n, event in enumerate(events) if event.type is EventType.CONVERSATION_STARTED
        ]
        for start, end in zip(starts, [*starts[1:], None], strict=True):
            part = events[start:end]
            has_ended, reward = _verdict(card, fork, part)
            if has_ended and any(event.type is EventType.REPLY for event in part):
                turns = [event for event in part if event.type in SPOKEN]
                compacted = any(event.type is EventType.COMPACTED for event in part)
                yield Episode(card, fork, turns, compacted, reward)


def _verdict(card: Card, fork: int | None, events: Sequence[Event]) -> tuple[bool, float | None]:
    """Whether it has ended, and its reward. Work that is held may have passed by cheating."""
    checks = (e for e in events if e.type is EventType.CHECK_FINISHED and e.fork == fork)
    is_checked = any(check.data["tree"] == "worktree" for check in checks)
    passed = 1.0 if is_checked or (card.checked and fork == card.winner) else None
    if any(event.type is EventType.CONVERSATION_ENDED for event in events):
        return True, 0.0
    if fork != card.winner:
        ending = next((e.data for e in events if e.type is EventType.FORK_ENDED), None)
        if ending is None or ending["passed"] is None:
            return ending is not None, None
        if not ending["passed"]:
            return True, 0.0
        return True, passed if ending["flawless"] else None
    if card.state is State.REVIEW:
        return True, None
    if card.state in (State.DONE, State.MERGING):
        return True, passed
    return card.state is State.FAILED, 0.0
