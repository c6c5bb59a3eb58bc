"""Requests to a model, and its replies."""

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
    # Whether the prefix differs from the last run's, in which case the cache cannot hold it yet.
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
    # The conversation's key. Empty for a one-off request.
    conversation: str = ""
    is_aside: bool = False
    # The length of the chain of cards that wait for this one.
    urgency: int = 0
    # Whether earlier turns were compacted since the last request, or may now render differently.
    rewritten: bool = False
    # Whether the agent's last turn repeated an earlier one.
    repeating: bool = False


@dataclass(frozen=True, slots=True)
class Source:
    """The cache that a reply was served from."""

    url: str = ""
    block: int = 1
    # Whether the server had been sent this prefix before, in this run.
    knew_prefix: bool = False


@dataclass(frozen=True, slots=True)
class Reply:
    message: Message
    usage: Usage = field(default_factory=Usage)
    cost: float | None = None
    # Whether the reply hit `max_tokens`, in which case its last call may be incomplete.
    cut_off: bool = False
    source: Source = Source()
