"""What all events have in common."""

from datetime import datetime
from enum import StrEnum
from typing import Any, ClassVar

import msgspec


class EventType(StrEnum):
    """The name under which each kind of event is stored and printed."""

    RUN_STARTED = "run_started"
    RUN_FINISHED = "run_finished"
    NOTICE = "notice"
    BRANCH_SYNCED = "branch_synced"
    TOOLS_LISTED = "tools_listed"

    CARD_ADDED = "card_added"
    CARD_EDITED = "card_edited"
    CARD_REMOVED = "card_removed"

    CARD_DRAFTED = "card_drafted"
    CARD_APPROVED = "card_approved"
    CARD_REJECTED = "card_rejected"
    CARD_ANSWERED = "card_answered"
    CARD_STARTED = "card_started"
    CARD_FINISHED = "card_finished"
    CARD_HELD = "card_held"
    CARD_BLOCKED = "card_blocked"
    CARD_PAUSING = "card_pausing"
    CARD_PAUSED = "card_paused"
    CARD_RESUMED = "card_resumed"
    CARD_FAILED = "card_failed"
    CARD_INTERRUPTED = "card_interrupted"
    CARD_RETURNED = "card_returned"
    CARD_LANDED = "card_landed"
    CARD_FOUND_LANDED = "card_found_landed"
    CARD_RETRIED = "card_retried"
    CARD_CANCELLED = "card_cancelled"
    CARD_WITHDRAWN = "card_withdrawn"
    CARD_RESTORED = "card_restored"
    CARD_OFFERED = "card_offered"
    CARD_REQUEST_CHANGED = "card_request_changed"
    CARD_DELIVERED = "card_delivered"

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


# These have columns of their own. All other fields are stored together, as JSON.
_COLUMNS = frozenset({"id", "time", "card"})
_LEFT_OUT_IF_EMPTY = frozenset(
    {"aside", "fork", "batch", "batch_size"}
    | {"provider_data", "edited", "heard", "images", "setback", "turn"}
)


class Event(msgspec.Struct, kw_only=True):
    """One entry of the log. Each kind is a subclass, whose fields are the stored keys."""

    type: ClassVar[EventType]

    # The store gives these two as it saves the event.
    id: int = 0
    time: str = ""
    card: str | None = None
    # The side conversation that it belongs to, such as a helper's or a reviewer's.
    aside: str | None = None
    # The fork of a best-of-N card that it belongs to, from 1.
    fork: int | None = None

    @property
    def timestamp(self) -> float:
        return datetime.fromisoformat(self.time).timestamp()

    @property
    def data(self) -> dict[str, Any]:
        """Its fields as they are stored. Fleet's own code reads the typed fields instead."""
        return {
            key: value
            for key, value in msgspec.to_builtins(self).items()
            if key not in _COLUMNS and (value or key not in _LEFT_OUT_IF_EMPTY)
        }

    def as_json(self) -> dict[str, Any]:
        card = {"card": self.card} if self.card else {}
        return {"type": self.type.value, "time": self.time, **card, **self.data}
