"""Splits a card's history into conversations, each with a reward from its checks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from board.cards import Card, State
from board.events import (
    CheckFinished,
    Compacted,
    ConversationEnded,
    ConversationStarted,
    Event,
    ForkEnded,
    Input,
    ModelReplied,
)
from board.evidence import Grade


@dataclass(frozen=True, slots=True)
class Episode:
    card: Card
    fork: int | None
    start: ConversationStarted
    # Every turn, including those that compaction later cut.
    turns: Sequence[Input | ModelReplied]
    compacted: bool
    # 1 if the work passed its checks, 0 if it failed, and None if that is not known.
    reward: float | None
    grade: Grade | None

    @property
    def id(self) -> str:
        return f"{self.card.id}-{self.start.id}"

    @property
    def prefix(self) -> str:
        return self.start.prefix

    @property
    def model(self) -> str:
        return next(turn.model for turn in self.turns if isinstance(turn, ModelReplied))


def episodes(card: Card, history: Sequence[Event]) -> Iterator[Episode]:
    """The conversations that have ended. Those of subtasks have no verdict, and are left out."""
    own = [event for event in history if not event.aside]
    for fork in dict.fromkeys(e.fork for e in own if isinstance(e, ConversationStarted)):
        events = [event for event in own if event.fork in (None, fork)]
        starts = [n for n, event in enumerate(events) if isinstance(event, ConversationStarted)]
        for start, end in zip(starts, [*starts[1:], None], strict=True):
            part = events[start:end]
            has_ended, reward = _verdict(card, fork, part)
            if has_ended and any(isinstance(event, ModelReplied) for event in part):
                turns = [event for event in part if isinstance(event, Input | ModelReplied)]
                compacted = any(isinstance(event, Compacted) for event in part)
                assert isinstance(part[0], ConversationStarted)
                yield Episode(
                    card, fork, part[0], turns, compacted, reward, _grade(card, fork, part)
                )


def _grade(card: Card, fork: int | None, events: Sequence[Event]) -> Grade | None:
    if fork != card.progress.winner:
        return next((each.grade for each in events if isinstance(each, ForkEnded)), None)
    return None if any(isinstance(each, ConversationEnded) for each in events) else card.grade


def _verdict(card: Card, fork: int | None, events: Sequence[Event]) -> tuple[bool, float | None]:
    """Whether the conversation has ended, and its reward.

    Work that is held for review gets no reward, since it may have passed by cheating.
    """
    checks = (e for e in events if isinstance(e, CheckFinished) and e.fork == fork)
    is_checked = any(check.tree == "worktree" for check in checks)
    passed = 1.0 if is_checked or (card.landing.checked and fork == card.progress.winner) else None
    if any(isinstance(event, ConversationEnded) for event in events):
        return True, 0.0
    if fork != card.progress.winner:
        fork_end = next((e for e in events if isinstance(e, ForkEnded)), None)
        if fork_end is None or fork_end.passed is None:
            return fork_end is not None, None
        if not fork_end.passed:
            return True, 0.0
        return True, passed if fork_end.flawless else None
    if card.state is State.REVIEW or (card.grade is Grade.DOUBTFUL and card.awaits_approval):
        return True, None
    if card.state in (State.DONE, State.MERGING):
        return True, passed
    return card.state is State.FAILED, 0.0
