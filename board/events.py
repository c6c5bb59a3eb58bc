"""The log's vocabulary. Every surface, and every conversation, is a reading of these events."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any


class EventType(StrEnum):
    RUN_STARTED = "run_started"
    RUN_FINISHED = "run_finished"
    NOTICE = "notice"
    BRANCH_SYNCED = "branch_synced"
    TOOLS_LISTED = "tools_listed"

    CARD_ADDED = "card_added"
    CARD_EDITED = "card_edited"
    CARD_REMOVED = "card_removed"

    # Each of these is a transition: see `board.transitions`.
    CARD_DRAFTED = "card_drafted"
    CARD_APPROVED = "card_approved"
    CARD_REJECTED = "card_rejected"
    CARD_ANSWERED = "card_answered"
    CARD_STARTED = "card_started"
    CARD_FINISHED = "card_finished"
    CARD_HELD = "card_held"
    CARD_BLOCKED = "card_blocked"
    CARD_FAILED = "card_failed"
    CARD_INTERRUPTED = "card_interrupted"
    CARD_RETURNED = "card_returned"
    CARD_LANDED = "card_landed"
    CARD_FOUND_LANDED = "card_found_landed"
    CARD_RETRIED = "card_retried"
    CARD_CANCELLED = "card_cancelled"

    CONVERSATION_STARTED = "conversation_started"
    CONVERSATION_ENDED = "conversation_ended"
    REPLY = "reply"
    TOOL_CALLED = "tool_called"
    TOOL_RESULT = "tool_result"
    USER_MESSAGE = "user_message"
    FEEDBACK = "feedback"
    GRANT_USED = "grant_used"
    COMPACTED = "compacted"
    FORK_ENDED = "fork_ended"
    SESSION_OPENED = "session_opened"
    PLAN_UPDATED = "plan_updated"

    CHECK_STARTED = "check_started"
    CHECK_FINISHED = "check_finished"

    @property
    def changes_a_card(self) -> bool:
        return self.startswith("card_")


# All that was said to an agent or by it, and all that its code printed.
TRANSCRIPT = frozenset(each for each in EventType if not each.startswith(("card_", "run_")))


# A grant's text is this, and then the request that it is for.
APPROVED = "Approved: "


class FeedbackKind(StrEnum):
    """How a feedback event reaches the agent."""

    RESULT = "result"  # as the result of the call that it waits on
    REMARK = "remark"  # beside whatever it is told next
    GRANT = "grant"  # the call that it waits on is run


@dataclass(frozen=True, slots=True)
class Event:
    id: int
    time: str
    type: EventType
    card: str | None
    data: Mapping[str, Any]

    @property
    def seconds(self) -> float:
        """Its time, since the epoch."""
        return datetime.fromisoformat(self.time).timestamp()

    @property
    def aside(self) -> str | None:
        """The side conversation that it belongs to, such as a helper's or a reviewer's."""
        return self.data.get("aside")

    @property
    def fork(self) -> int | None:
        """Which of a card's racing forks it belongs to."""
        return self.data.get("fork")

    def as_json(self) -> dict[str, Any]:
        card = {"card": self.card} if self.card else {}
        return {"type": self.type.value, "time": self.time, **card, **self.data}
