"""One conversation's claim on a server."""

from dataclasses import dataclass


@dataclass(slots=True)
class Reservation:
    key: str
    # The prefix's digest and size. Conversations with the same prefix share it in the cache.
    prefix: str
    prefix_tokens: int
    # The conversation's tokens after the prefix.
    own_tokens: int = 0
    # How many replies the conversation holds.
    turns: int = 0
    # The length of the chain of cards that wait for this one.
    urgency: int = 0
    card: str = ""
    # Whether this is a side conversation, such as a helper's, for which the card's agent waits.
    is_aside: bool = False
    # False while the card is only booked. It may never send this server a request.
    has_requested: bool = False
    # The tokens of the next prompt that should hit the cache. 0 if that is not known.
    expected_cached: int = 0
    # When the last reply came. None once the next request has been made.
    idle_since: float | None = None

    @property
    def is_in_flight(self) -> bool:
        return self.has_requested and self.idle_since is None
