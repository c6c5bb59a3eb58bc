"""What all events have in common."""

from datetime import datetime
from typing import Any, ClassVar

import msgspec

# The type of each event that adds, changes, moves or removes a card starts with this.
CARD_CHANGE = "card_"

# These have columns of their own. All other fields are stored together, as JSON.
_COLUMNS = frozenset({"id", "time", "card"})
_LEFT_OUT_IF_EMPTY = frozenset(
    {"aside", "fork", "batch", "batch_size", "directives", "lifted"}
    | {"provider_data", "edited", "heard", "images", "setback", "turn"}
)


class Event(msgspec.Struct, kw_only=True):
    """One entry of the log. Each kind is a subclass, whose fields are the stored keys."""

    # The name under which its kind is stored and printed.
    type: ClassVar[str]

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
        return {"type": self.type, "time": self.time, **card, **self.data}
