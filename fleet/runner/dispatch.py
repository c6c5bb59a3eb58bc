"""Starts attempts and merge batches as the board allows, until nothing more can be done."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator, Sequence

from board.cards import Card, Cards, EarlyStart, State
from board.concurrency import alongside, task_group
from board.early_starts import early_start, started_early_on
from board.graph import Graph, scope_of
from board.ordering import mergeable, startable, startable_early
from board.store import Claim
from board.store.card_cache import CardCache
from board.store.watching import listening
from fleet.attempt.attempt import Attempt
from fleet.config.schema import Config
from fleet.gates.evidence import mutants
from fleet.merge.queue import MergeQueue
from fleet.runner.admission import Admission


class Dispatcher:
    def __init__(
        self,
        cards: CardCache,
        queue: MergeQueue,
        admission: Admission,
        new_attempt: Callable[[Claim, int, str | None], Attempt],
        config: Config,
    ) -> None:
        self._cards = cards
        self._store = cards.store
        self._queue = queue
        self._admission = admission
        self._new_attempt = new_attempt
        self._jobs = config.agents_at_once
        self._starts_early = config.start_early
        self._turns = queue.builder.checks.turns
        self._scope: set[str] = set()
        # For each card, the length of the longest chain of unfinished cards that starts with it.
        self._path_lengths: dict[str, int] = {}
        self._attempts: dict[asyncio.Task[None], Claim] = {}
        self._merging: asyncio.Task[None] | None = None
        self._grading: asyncio.Task[None] | None = None
        # The cards that fit within `jobs`, best first. Each starts once admission lets it.
        self._next: list[Card] = []
        # The state of the board and of the checks in which no card could start early.
        self._no_early_start: tuple[int, int, int] | None = None

    async def run(self, ids: Sequence[str]) -> None:
        """Run these cards and their ancestors, or with no ids the whole board."""
        cache, version, shape = self._cards, None, None
        with listening(self._store) as changed:
            self._admission.on_capacity(changed.set)
            async with (
                alongside(self._queue.lookahead.follow(self._scope)),
                task_group() as self._tasks,
            ):
                while True:
                    changed.clear()
                    # Ended tasks are collected first, so that the board shows all that they did.
                    freed, cards = self._collect_ended(), await cache.fresh()
                    if cache.shape != shape:
                        self._scope.clear()  # the lookahead has this same set
                        self._scope.update(scope_of(cards, ids))
                        self._path_lengths = Graph(cards).remaining_paths()
                    is_news = freed or cache.version != version
                    # Before any await, in which another task may read newer cards into the cache.
                    version, shape = cache.version, cache.shape
                    if is_news:
                        self._replan(cards, rebuild=await self._queue.stacks.is_stale())
                    await self._start_next()
                    if self._starts_early and self._turns.proved_slow.is_set():
                        await self._start_or_stop_early(cards)
                    if not (self._attempts or self._merging or self._grading or changed.is_set()):
                        return
                    await changed.wait()

    def _collect_ended(self) -> bool:
        tasks = (*self._attempts, self._merging, self._grading)
        ended = [task for task in tasks if task and task.done()]
        for task in ended:
            if claim := self._attempts.pop(task, None):
                self._admission.release(claim.card)
            elif task is self._merging:
                self._merging = None
            else:
                self._grading = None
        return bool(ended)

    def _replan(self, cards: Cards, *, rebuild: bool) -> None:
        self._cancel_unwanted(cards)
        self._next = list(self._within_jobs(cards))
        if not self._merging and (rebuild or mergeable(cards, self._scope)):
            self._merging = self._start(self._queue.merge_batch(self._scope))
        in_scope = (cards[each] for each in self._scope if each in cards)
        if not self._grading and (due := next(filter(mutants.is_due, in_scope), None)):
            self._grading = self._start(mutants.complete(self._queue.builder.checks, due))

    def _within_jobs(self, cards: Cards) -> Iterator[Card]:
        if not (free := self._free_jobs()):
            return
        for card in startable(cards, self._idle(), self._path_lengths):
            if (free := free - self._jobs_for(card)) < 0:
                return
            yield card

    def _free_jobs(self) -> int:
        return self._jobs - sum(self._jobs_for(claim.card) for claim in self._attempts.values())

    def _idle(self) -> set[str]:
        """A card starts again only once its last attempt, with all its processes, has ended."""
        return self._scope - {claim.card.id for claim in self._attempts.values()}

    def _jobs_for(self, card: Card) -> int:
        return min(card.spec.best_of, self._jobs) if card.is_racing else 1

    async def _start_next(self) -> None:
        full: set[tuple[str | None, str | None]] = set()
        for card in list(self._next) if self._admission.is_open else []:
            model = card.spec.model, card.spec.agent
            # With nothing running, a card starts even on a server that is down, and waits for it.
            if model in full or not (self._reserve(card) or not self._attempts):
                full.add(model)
            elif await self._begin(card):
                self._next.remove(card)
            else:
                return

    async def _start_or_stop_early(self, cards: Cards) -> None:
        """Cards work on unlanded parents only while no card that is ready has to wait."""
        if cards is not await self._cards.fresh():
            return  # a card that has just become ready may yet find room
        state = self._cards.version, self._turns.version, len(self._attempts)
        if state == self._no_early_start or not self._admission.is_open:
            return
        self._no_early_start, idle, paths = state, self._idle(), self._path_lengths
        if any(startable(cards, idle, paths)):
            self._stop_one_early(cards)
            return
        # With checks waiting for a slot, more finished work would only wait too.
        if not self._free_jobs() or self._turns.free < 0:
            return
        lookahead = self._queue.lookahead
        line = {card.id for card in lookahead.line_up(cards, self._scope)}
        for card in startable_early(cards, idle, paths, line):
            if base := await lookahead.base_for(card, cards):
                if self._reserve(card):
                    await self._begin(card, early_start(card, cards) or (), base)
                self._no_early_start = None
                return

    def _stop_one_early(self, cards: Cards) -> None:
        if any(task.cancelling() for task in self._attempts):
            return
        for task, claim in reversed(self._attempts.items()):
            card = cards.get(claim.card.id)
            if card and started_early_on(card, cards) and not card.branch.submitted:
                task.cancel()
                return

    def _reserve(self, card: Card) -> bool:
        return self._admission.reserve(card, self._urgency(card))

    def _urgency(self, card: Card) -> int:
        return self._path_lengths[card.id] - 1

    async def _begin(
        self, card: Card, early: tuple[EarlyStart, ...] = (), base: str | None = None
    ) -> bool:
        """False if the board has changed. It will then be read again."""
        if not (claim := await Claim.take(self._store, card, early)):
            self._admission.release(card)
            self._cards.invalidate()
            self._store.wake_listeners()
            return False
        attempt = self._new_attempt(claim, self._urgency(card), base)
        self._attempts[self._start(attempt.run())] = claim
        return True

    def _cancel_unwanted(self, cards: Cards) -> None:
        """Cancel the tasks of cards that a person has cancelled or removed."""
        attempts = self._attempts.items()
        unwanted = [task for task, claim in attempts if not claim.holds(cards.get(claim.card.id))]
        batch = (cards.get(card.id) for card in self._queue.batch)
        if self._merging and any(not card or card.state is State.CANCELLED for card in batch):
            unwanted.append(self._merging)
        for task in unwanted:
            if not task.cancelling():
                task.cancel()

    def _start(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = self._tasks.create_task(work)
        task.add_done_callback(lambda _: self._store.wake_listeners())
        return task
