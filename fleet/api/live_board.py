"""The board as a live view needs it: read once, and then kept up to date from the log."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from board.cards import Card, Cards, State
from board.concurrency import alongside
from board.errors import FleetError
from board.events import (
    CARD_CHANGE,
    BranchSynced,
    CardStarted,
    CheckFinished,
    Event,
    ModelReplied,
    RunAborted,
    RunFinished,
    RunStarted,
)
from board.graph import scope_of
from board.store.card_cache import CardCache
from board.store.watching import watching_others
from fleet.api import links
from fleet.api.background import RunStatus, is_running, run_status
from fleet.api.fleet import Fleet
from fleet.api.open_board import OpenBoard
from fleet.live_output import LiveOutputFile
from fleet.reports.throughput import Throughput
from fleet.views import CardView, event_text
from fleet.views.actions import ActionView, BoardAction, offered_on_board
from fleet.views.groups import GroupView, groups_of
from fleet.views.review_queue import in_review_order

_RECENT_EVENTS = 2000  # read at the start, for the running cards' steps and the sparklines


@dataclass
class LiveBoard:
    fleet: Fleet
    cards: dict[str, CardView] = field(default_factory=dict)
    groups: dict[str, GroupView] = field(default_factory=dict)
    children: dict[str, list[str]] = field(default_factory=dict)
    run: RunStatus = field(default_factory=RunStatus)
    # Whether any process is moving cards: a runner, or a delivery that merges them.
    is_active: bool = False
    default_base: str = ""
    # The actions that are open on the whole board.
    actions: dict[BoardAction, ActionView[BoardAction]] = field(default_factory=dict)
    throughput: Throughput = field(default_factory=Throughput)
    steps: dict[str, str] = field(default_factory=dict)
    started_at: dict[str, float] = field(default_factory=dict)
    # Goes up whenever a card is added, changed, moved or removed.
    version: int = 0
    _seen: int | None = None
    _to_review: list[str] | None = None
    _last_event_time: float = 0
    _refreshing: asyncio.Lock = field(default_factory=asyncio.Lock)

    @cached_property
    def _cache(self) -> CardCache:
        return CardCache(self.fleet.store)

    @property
    def now(self) -> float:
        """The time for the screen's clocks, which stop when the runner ends or dies."""
        if self.run.pid:
            return time.time()
        return self.run.finished.timestamp if self.run.finished else self._last_event_time

    @property
    def board(self) -> dict[str, Card]:
        return {card_id: view.card for card_id, view in self.cards.items()}

    @property
    def to_review(self) -> list[str]:
        if self._to_review is None:
            self._to_review = in_review_order(self.cards)
        return self._to_review

    async def has_failing_base(self) -> bool:
        """Whether the latest run ended with an error, after a check of its base had failed."""
        started, ended = self.run.started, self.run.finished
        if not (started and isinstance(ended, RunAborted) and ended.error):
            return False
        check = await self.fleet.store.latest(CheckFinished)
        return bool(check and check.id > started.id and not check.passed)

    def live_output(self, card_id: str) -> LiveOutputFile:
        return LiveOutputFile.of(self.fleet.project, card_id)

    async def follow(self, on_change: Callable[[], Awaitable[object]], pause: float) -> None:
        """Call `on_change` now, and again whenever the board may have changed. Never returns.

        However fast the agents write, at least `pause` seconds pass between two calls.
        """
        async with (
            watching_others(self.fleet.store) as changed,
            alongside(self._follow_links()),
        ):
            while True:
                changed.clear()
                await on_change()
                await asyncio.sleep(pause)
                # A run's clocks move, and a runner that is killed records no event.
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), 1 - pause if self.is_active else None)

    async def _follow_links(self) -> None:
        """A board that cannot be read must not end the view. `refresh` reports it."""
        while True:
            with suppress(FleetError):
                await links.keep_current(self.fleet.project, self._cache)
            await asyncio.sleep(1)

    async def refresh(self) -> list[Event]:
        """Read the board again. Returns what has happened since the last call."""
        async with self._refreshing:
            return await self._refresh()

    async def _refresh(self) -> list[Event]:
        store, first = self.fleet.store, self._seen is None
        if self._seen is None:
            self._seen = max(await store.last_event_id() - _RECENT_EVENTS, 0)
        news = await store.events(after=self._seen)
        for event in news:
            self._seen, self._last_event_time = event.id, event.timestamp
            self._apply(event)
        before = self.run.pid, self.is_active
        self.run = await run_status(self.fleet)
        self.is_active = bool(self.run.pid) or is_running(self.fleet)
        # A runner's start or death changes how its cards are shown, and a rebuild their commits.
        if before != (self.run.pid, self.is_active) or any(
            isinstance(event, RunFinished | BranchSynced) for event in news
        ):
            self._cache.invalidate()
        cards = await self._cache.fresh()
        if self._cache.version != self.version:
            await self._show(cards)
        await self._read_usage(news)
        return [] if first else news

    def _apply(self, event: Event) -> None:
        if event.card and (step := event_text.step(event)):
            self.steps[event.card] = step
        if isinstance(event, RunStarted):
            self.throughput = Throughput(event.timestamp)
        elif isinstance(event, ModelReplied):
            self.throughput.add(event.timestamp, event.usage)
        elif isinstance(event, CardStarted) and event.card:
            self.started_at[event.card] = event.timestamp

    async def _show(self, cards: Cards) -> None:
        children = defaultdict(list)
        for card in cards.values():
            for parent in card.spec.after:
                children[parent].append(card.id)
            if card.state is State.RUNNING and card.id not in self.started_at:
                started = await self.fleet.store.latest(CardStarted, card.id)
                self.started_at[card.id] = started.timestamp if started else self.now
        self.default_base = await self.fleet.default_base()
        self.cards, self.children = await self.fleet.views_of(cards), dict(children)
        self.groups = groups_of(self.cards.values())
        self.actions = offered_on_board(self.cards, is_running=bool(self.run.pid))
        self.version, self._to_review = self._cache.version, None

    async def _read_usage(self, news: Sequence[Event]) -> None:
        """Read the running cards' token usage, which changes too often for the cache."""
        if not any(isinstance(e, ModelReplied) or e.type.startswith(CARD_CHANGE) for e in news):
            return
        running = [key for key, view in self.cards.items() if view.card.state is State.RUNNING]
        for card in (await self.fleet.store.cards(running)).values():
            view = self.cards[card.id]
            self.cards[card.id] = replace(view, card=replace(view.card, spent=card.spent))


class CardsOfRun:
    """The cards that a run covers, cheap enough to read at each of its events."""

    def __init__(self, fleet: OpenBoard, ids: Sequence[str]) -> None:
        self._cache = CardCache(fleet.store)
        self._ids = {each.lower() for each in ids}
        self._scope: set[str] = set()
        self._shape: int | None = None

    async def fresh(self) -> Cards:
        cards = await self._cache.fresh()
        if not self._ids:
            return cards
        if self._shape != self._cache.shape:
            named = [each for each in cards if each.lower() in self._ids]
            self._scope, self._shape = scope_of(cards, named), self._cache.shape
        return {card_id: card for card_id, card in cards.items() if card_id in self._scope}
