"""A server's data-parallel engines. Each has its own prefix cache, so each has its own gate."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from subagents.admission.budgets import UnlimitedBudget
from subagents.admission.cache_budget import CacheBudget
from subagents.admission.cache_size import Activity, CacheSize
from subagents.admission.forecast import Forecast
from subagents.admission.gate import AdmissionGate
from subagents.admission.latency_budget import LatencyBudget
from subagents.admission.ledger import Ledger
from subagents.messages import Prefix, Request


@dataclass(frozen=True)
class Engine:
    rank: int
    gate: AdmissionGate


class Engines:
    def __init__(self, forecast: Forecast | None, on_capacity: Callable[[], None]) -> None:
        """With no `forecast`, every conversation is admitted."""
        self._forecast = forecast
        self._on_capacity = on_capacity
        self._all = [self._new_engine(0)]
        # These outlast an attempt, since its history may still be cached when the next begins.
        self._of_conversation: dict[str, Engine] = {}
        self._of_card: dict[str, Engine] = {}

    @property
    def load(self) -> int:
        """The conversations on the engine that has the fewest."""
        return min(engine.gate.load for engine in self._all)

    @property
    def admits_by_cache(self) -> bool:
        return isinstance(self._all[0].gate.ledger.budget, CacheBudget)

    def set_caches(self, caches: Sequence[CacheSize], window: int | None) -> None:
        self._all += map(self._new_engine, range(len(self._all), len(caches)))
        for engine, size in zip(self._all, caches, strict=False):
            ledger = engine.gate.ledger
            if isinstance(ledger.budget, CacheBudget):
                ledger.budget.size = size
            elif self._forecast:
                ledger.budget = CacheBudget(size, self._forecast, window or math.inf)

    def saw(self, activities: Sequence[Activity]) -> None:
        for engine, activity in zip(self._all, activities, strict=False):
            engine.gate.ledger.saw(activity)

    def book(self, key: str, prefix: Prefix, urgency: int) -> bool:
        for engine in self._by_preference(key):
            if engine.gate.book(key, prefix, urgency):
                self._of_conversation[key] = engine
                return True
        return False

    def leave(self, key: str, *, ended: bool) -> None:
        if engine := self._of_conversation.get(key):
            engine.gate.leave(key, ended=ended)

    def assign(self, request: Request) -> Engine:
        """A helper's request or a summary goes where its card is, and so shares its place."""
        key = request.conversation
        engine = self._by_preference(key)[0]
        if key not in self._of_conversation and (request.is_aside or not key):
            engine = self._of_card.get(request.card, engine)
        if key:
            self._of_conversation[key] = self._of_card[request.card] = engine
        return engine

    def _by_preference(self, key: str) -> list[Engine]:
        last = self._of_conversation.get(key)
        return sorted(self._all, key=lambda engine: (engine is not last, engine.gate.load))

    def _new_engine(self, rank: int) -> Engine:
        budget = LatencyBudget() if self._forecast else UnlimitedBudget()
        return Engine(rank, AdmissionGate(Ledger(budget), self._on_capacity))
