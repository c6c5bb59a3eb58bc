"""Works out from a card's events how long it spent in each phase."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from board.events import (
    CardCancelled,
    CardFoundLanded,
    CardInterrupted,
    CardMoved,
    CardPausing,
    CardResumed,
    CardStarted,
    CheckStarted,
    ConversationStarted,
    Event,
    ModelReplied,
    ToolResult,
    UserMessage,
)


class Phase(StrEnum):
    QUEUE = "queue"
    SETUP = "setup"
    MODEL = "model"
    TOOLS = "tools"
    CHECKS = "checks"
    MERGE = "merge"
    PERSON = "person"


@dataclass(frozen=True, slots=True)
class PhaseSpan:
    phase: Phase
    start: float
    end: float


_BY_STATUS = {
    "ready": Phase.QUEUE,
    "waiting": Phase.QUEUE,
    "running": Phase.SETUP,
    "merging": Phase.MERGE,
    "blocked": Phase.PERSON,
    "review": Phase.PERSON,
}
_WHILE_RUNNING = {
    ConversationStarted.type: Phase.MODEL,
    UserMessage.type: Phase.MODEL,
    ToolResult.type: Phase.MODEL,
    ModelReplied.type: Phase.TOOLS,
    CheckStarted.type: Phase.CHECKS,
}
# After a crash, the next command records these late. The phase that they end has no known length.
_PERHAPS_LATE = (CardInterrupted, CardCancelled, CardFoundLanded)


def phase_spans(
    history: Sequence[Event], runs: Sequence[float], unblocked: float, fork: int
) -> Iterator[PhaseSpan]:
    """The card's phases in order. If forks raced for the card, only `fork` is followed.

    `runs` has the start time of each run, and `unblocked` is when the card's last parent landed.
    Time between runs counts only while the card waits for a person.
    """
    phase: Phase | None = Phase.QUEUE
    since = history[0].timestamp if history else 0
    for event in (each for each in history[1:] if each.fork in (None, fork)):
        if isinstance(event, CardPausing | CardResumed) and event.status == "running":
            continue  # the turn under way goes on
        if isinstance(event, CardMoved):
            following = _BY_STATUS.get(event.status)
        elif event.type in _WHILE_RUNNING and phase is not Phase.MERGE:
            following = _WHILE_RUNNING[event.type]
        else:
            continue
        now = event.timestamp
        run = runs[index - 1] if (index := bisect_right(runs, now)) else now
        if phase is Phase.QUEUE:  # queueing counts from when the card could have started
            started = isinstance(event, CardStarted)
            since = max(since, run, unblocked) if started else now
        elif phase is not Phase.PERSON:
            since = now if isinstance(event, _PERHAPS_LATE) else max(since, run)
        if phase and now > since:
            yield PhaseSpan(phase, since, now)
        phase, since = following, now
