"""What a card has cost."""

import operator
from dataclasses import astuple, dataclass
from typing import Self, TypeVar

_Figure = TypeVar("_Figure", int, float)


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens as the server counted them. A count that it did not report is None, not zero."""

    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    completion_tokens: int | None = None

    def __add__(self, other: Self) -> Self:
        return type(self)(
            add_known(self.prompt_tokens, other.prompt_tokens),
            add_known(self.cached_tokens, other.cached_tokens),
            add_known(self.completion_tokens, other.completion_tokens),
        )

    def __sub__(self, other: Self) -> Self:
        pairs = zip(astuple(self), astuple(other), strict=True)
        return type(self)(*(None if now is None else now - (then or 0) for now, then in pairs))

    @property
    def total(self) -> int | None:
        return add_known(self.prompt_tokens, self.completion_tokens)

    @property
    def computed(self) -> int | None:
        """The tokens that the server had to compute, because they were not cached."""
        return None if self.total is None else self.total - (self.cached_tokens or 0)

    @property
    def hit_rate(self) -> float | None:
        if self.cached_tokens is None or not self.prompt_tokens:
            return None
        return self.cached_tokens / self.prompt_tokens


@dataclass(frozen=True, slots=True)
class CacheUse:
    """Prompt tokens, by the reason why they hit or missed the cache."""

    across_cards: int = 0
    within_card: int = 0
    first_sight: int = 0
    eviction: int = 0
    compaction: int = 0
    changed_prefix: int = 0

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(operator.add, astuple(self), astuple(other)))

    def __sub__(self, other: Self) -> Self:
        return type(self)(*map(operator.sub, astuple(self), astuple(other)))

    @property
    def total(self) -> int:
        return int(sum(astuple(self)))


@dataclass(frozen=True, slots=True)
class Effort:
    """What counts against a card's limits. A retry starts it from zero."""

    turns: int = 0
    tokens: int = 0
    seconds: float = 0.0

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.turns + other.turns, self.tokens + other.tokens, self.seconds + other.seconds
        )


@dataclass(frozen=True, slots=True)
class Spent:
    """What all of a card's requests have used. A retry does not reset it."""

    usage: Usage = Usage()
    cost: float | None = None
    cache: CacheUse = CacheUse()

    def __add__(self, other: Self) -> Self:
        cost = add_known(self.cost, other.cost)
        return type(self)(self.usage + other.usage, cost, self.cache + other.cache)


def add_known(left: _Figure | None, right: _Figure | None) -> _Figure | None:
    if left is None or right is None:
        return right if left is None else left
    return left + right
