"""What is said to a model, and what it says back."""

import hashlib
import json
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from board.messages import Message
from board.tokens import estimate_tokens
from board.usage import Usage


def new_call_id() -> str:
    """Nine letters and digits, which is the only form that Mistral's models take."""
    return secrets.token_hex(5)[:9]


@dataclass(frozen=True)
class Prefix:
    """The start of every prompt of a run. The server computes it once for all cards."""

    tools: Sequence[Mapping[str, Any]]
    system: str
    # It is not the one that the last run on this board had, so the cache cannot hold it yet.
    changed: bool = False

    @property
    def is_external(self) -> bool:
        """Whether this is an external agent's prefix. Such an agent brings its own tools."""
        return not self.tools

    def as_json(self) -> dict[str, Any]:
        return {"tools": self.tools, "system": self.system}

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.as_json()).encode()).hexdigest()[:32]

    @cached_property
    def tokens(self) -> int:
        return estimate_tokens(json.dumps(self.tools, ensure_ascii=False) + self.system)


@dataclass(frozen=True, slots=True)
class Request:
    card: str
    prefix: Prefix
    messages: Sequence[Message]
    estimated_tokens: int = 0
    max_tokens: int | None = None
    # Tells its conversation from all others. A request that stands alone has none.
    conversation: str = ""
    is_aside: bool = False
    # How many cards, one after another, wait for this one.
    urgency: int = 0
    # Its earlier turns have been compacted since its last request, or may be rendered anew.
    rewritten: bool = False
    # Its last turn was one that it had taken before.
    repeating: bool = False


@dataclass(frozen=True, slots=True)
class Source:
    """The cache that a reply was served from."""

    url: str = ""
    block: int = 1
    # Whether it had been sent this prefix before, in this run.
    knew_prefix: bool = False


@dataclass(frozen=True, slots=True)
class Reply:
    message: Message
    usage: Usage = field(default_factory=Usage)
    cost: float | None = None
    # It ran into `max_tokens`, so its last call may be half of one.
    cut_off: bool = False
    source: Source = Source()
