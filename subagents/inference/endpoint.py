"""A model server's address, and the settings for requests to it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from board.usage import Usage
from subagents.inference.servers import OTHER, Kind


def is_header_value(text: str) -> bool:
    """Whether HTTP can carry the text in a header."""
    return re.fullmatch(r"[\t -~]*", text) is not None


@dataclass(frozen=True, slots=True)
class Price:
    """Prices per million tokens."""

    input: float
    cached: float
    output: float

    def of(self, usage: Usage) -> float | None:
        if usage.prompt_tokens is None:
            return None
        cached = usage.cached_tokens or 0
        prompt = (usage.prompt_tokens - cached) * self.input + cached * self.cached
        return (prompt + (usage.completion_tokens or 0) * self.output) / 1e6


@dataclass(frozen=True, slots=True)
class Endpoint:
    base_url: str
    model: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    window: int | None = None
    max_tokens: int = 8192
    tool_choice: str = "auto"
    temperature: float | None = None
    extra_body: Mapping[str, Any] = field(default_factory=dict)
    price: Price | None = None
    kind: Kind = OTHER
    # The sizes of the prefix cache (if the server reports it) and of one block, in tokens.
    capacity: int | None = None
    block: int = 128
    # The optional parts of a request that the server has refused.
    refused: frozenset[str] = frozenset()

    @property
    def root(self) -> str:
        """The base URL of the server's own routes, such as /metrics."""
        return self.base_url.removesuffix("/v1")
