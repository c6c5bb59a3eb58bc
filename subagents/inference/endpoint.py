"""A model server's address, and the settings for requests to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from board.usage import Usage
from subagents.admission.cache_size import CacheSize
from subagents.inference.adjustments import Adjustment
from subagents.inference.forcing import Forcing
from subagents.inference.servers import OTHER, ApiName, Kind


@dataclass(frozen=True, slots=True)
class Price:
    """Prices per million tokens."""

    input: float
    cached: float
    cache_write: float
    output: float

    def of(self, usage: Usage, cache_write_tokens: int) -> float | None:
        if usage.prompt_tokens is None:
            return None
        cached = usage.cached_tokens or 0
        written = min(cache_write_tokens, usage.prompt_tokens - cached)
        rest = usage.prompt_tokens - cached - written
        prompt = rest * self.input + cached * self.cached + written * self.cache_write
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
    top_p: float | None = None
    reasoning_effort: str | None = None
    stall_seconds: float | None = None
    api: ApiName | None = None
    extra_body: Mapping[str, Any] = field(default_factory=dict)
    price: Price | None = None
    # Whether the model takes images, if the config or the server says.
    images: bool | None = None
    kind: Kind = OTHER
    # Whether Chat Completions caches a prompt only up to a `cache_control` mark.
    needs_cache_marks: bool = False
    # The prefix cache of each data-parallel engine, if the server reports them.
    caches: tuple[CacheSize, ...] = ()
    # What fleet has learned from the server's refusals and from the model's replies.
    adjustments: frozenset[Adjustment] = frozenset()
    thinks: bool = False
    forcing: Forcing = Forcing.NONE

    @property
    def root(self) -> str:
        """The base URL of the server's own routes, such as /metrics."""
        return self.base_url.removesuffix("/v1")

    @property
    def block(self) -> int:
        """The tokens in one block of the cache."""
        return self.caches[0].block if self.caches else 128

    @property
    def takes_images(self) -> bool:
        refused = self.adjustments & {Adjustment.NO_IMAGES, Adjustment.SKIP_IMAGES}
        return self.images is not False and not refused

    @property
    def has_least_effort(self) -> bool:
        return self.reasoning_effort in ("none", "minimal")

    @property
    def ignored_settings(self) -> list[str]:
        """The keys of the config that are not sent, because the server has refused them."""
        given = {
            Adjustment.NO_EFFORT: self.reasoning_effort and "reasoning_effort",
            Adjustment.NO_TEMPERATURE: self.temperature is not None and "temperature",
            Adjustment.NO_FORCED_CALL: self.tool_choice == "required" and "tool_choice",
        }
        return [key for each, key in given.items() if key and each in self.adjustments]
