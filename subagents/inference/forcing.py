"""Ways to make a model call a tool, and when to use one for every reply. No I/O."""

from dataclasses import dataclass
from enum import IntEnum

_MIN_FORCED = 2


class Forcing(IntEnum):
    """From the mildest to the strictest. The numbers are stored."""

    NONE = 0
    # The API's own switch, `tool_choice`. The model writes its calls as it was trained to.
    TOOL_CHOICE = 1
    # The reply is held to a JSON schema that allows a thought and one call.
    JSON_REPLY = 2


@dataclass
class ForcingTally:
    """Any model replies without a call now and then. Only one that mostly does is always forced."""

    # The turns that began in the usual way, and how many of them had to be asked again with force.
    turns: int = 0
    forced: int = 0

    @property
    def is_mostly_forced(self) -> bool:
        return self.forced >= _MIN_FORCED and 2 * self.forced > self.turns
