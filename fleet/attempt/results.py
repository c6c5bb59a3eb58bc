"""Where a card goes, once its work is committed and its worktree is free."""

from typing import Any, Self

from board.cards import Need
from board.events import EventType
from fleet.attempt.rework import Rework


class AttemptResult(Exception):
    def __init__(
        self,
        event: EventType,
        setback: Rework | None = None,
        *,
        flawless: bool = False,
        **changes: Any,
    ) -> None:
        self.event = event
        self.setback = setback
        # Its checks passed, and nothing in the work itself gave cause to hold it.
        self.flawless = flawless
        self.changes = changes

    @classmethod
    def failed(cls, reason: str) -> Self:
        return cls(EventType.CARD_FAILED, reason=reason)

    @classmethod
    def blocked(cls, need: Need, reason: str) -> Self:
        return cls(EventType.CARD_BLOCKED, need=need, reason=reason)

    @property
    def passed(self) -> bool:
        return self.event in (EventType.CARD_FINISHED, EventType.CARD_HELD)

    @property
    def reason(self) -> str | None:
        return self.setback.reason if self.setback else self.changes.get("reason")
