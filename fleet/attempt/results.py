"""Where a card goes, once its work is committed and its worktree is free."""

from typing import Any, Self

from board.cards import Need
from board.events import (
    CardBlocked,
    CardFailed,
    CardFinished,
    CardHeld,
    CardMoved,
)
from fleet.attempt.rework import Rework


class AttemptResult(Exception):
    def __init__(
        self,
        event: type[CardMoved],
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
        return cls(CardFailed, reason=reason)

    @classmethod
    def blocked(cls, need: Need, reason: str) -> Self:
        return cls(CardBlocked, need=need, reason=reason)

    @property
    def passed(self) -> bool:
        return self.event in (CardFinished, CardHeld)

    @property
    def reason(self) -> str | None:
        return self.setback.reason if self.setback else self.changes.get("reason")
