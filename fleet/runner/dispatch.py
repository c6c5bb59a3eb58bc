"""Keeping the model's server busy and the merge queue moving, until nothing more can be done."""

import asyncio
from collections.abc import Coroutine, Iterator, Sequence

from board.cards import Card, Cards, State
from board.concurrency import task_group
from board.graph import Graph
from board.ordering import mergeable, startable
from board.store import Claim
from board.store.watching import listening
from fleet.attempt.agent_factory import AgentFactory
from fleet.attempt.attempt import Attempt
from fleet.merge.queue import MergeQueue


def scope_of(cards: Cards, ids: Sequence[str]) -> set[str]:
    """The named cards with their ancestors, or with no names the whole board."""
    return Graph(cards).with_ancestors(cards.keys() & ids) if ids else set(cards)


class Dispatcher:
    def __init__(self, factory: AgentFactory, ids: Sequence[str]) -> None:
        self._engine = factory.engine
        self._crew = factory
        self._ids = ids
        self._scope: set[str] = set()
        self._paths: dict[str, int] = {}
        self._attempts: dict[asyncio.Task[None], Claim] = {}
        self._queue = MergeQueue(self._engine)
        self._merging: asyncio.Task[None] | None = None
        # The cards that have a slot, best first. Each starts once its model has room for it.
        self._next: list[Card] = []

    async def run(self) -> None:
        board, version, shape = self._engine.board, None, None
        with listening(self._engine.store) as changed:
            self._crew.models.on_room = changed.set
            async with task_group() as self._tasks:
                while True:
                    changed.clear()
                    # Tasks are counted before the board is read, so all that they did is on it.
                    freed, cards = self._reap(), await board.fresh()
                    if board.shape != shape:
                        self._scope = scope_of(cards, self._ids)
                        self._paths = Graph(cards).remaining_paths()
                    if freed or board.version != version:
                        self._step(cards)
                    version, shape = board.version, board.shape
                    await self._start_next()
                    if not (self._attempts or self._merging or changed.is_set()):
                        return
                    await changed.wait()

    def _reap(self) -> bool:
        done = [task for task in (*self._attempts, self._merging) if task and task.done()]
        for task in done:
            if claim := self._attempts.pop(task, None):
                self._crew.release(claim.card)
            else:
                self._merging = None
        return bool(done)

    def _step(self, cards: Cards) -> None:
        self._stop_unwanted(cards)
        self._next = list(self._with_slots(cards))
        if not self._merging and mergeable(cards, self._scope):
            self._queue = MergeQueue(self._engine)
            self._merging = self._start(self._queue.merge_batch(self._scope))

    def _with_slots(self, cards: Cards) -> Iterator[Card]:
        jobs, claims = self._engine.config.agents_at_once, self._attempts.values()
        if not (free := jobs - sum(min(_agents(claim.card), jobs) for claim in claims)):
            return
        # A card starts again only once its last attempt, and every process of that, has ended.
        idle = self._scope - {claim.card.id for claim in claims}
        for card in startable(cards, idle, self._paths):
            if (free := free - min(_agents(card), jobs)) < 0:
                return
            yield card

    async def _start_next(self) -> None:
        full: set[tuple[str | None, str | None]] = set()
        for card in [] if self._crew.models.spending.exhausted else list(self._next):
            urgency, model = self._paths[card.id] - 1, (card.spec.model, card.spec.agent)
            # With nothing running, a card starts even on a server that is down, to wait for it.
            if model in full or not (self._crew.book(card, urgency) or not self._attempts):
                full.add(model)
                continue
            if not (claim := await Claim.take(self._engine.store, card)):
                self._crew.release(card)
                self._engine.board.invalidate()
                return  # the board has changed, and will be read again
            self._next.remove(card)
            self._attempts[self._start(Attempt(self._crew, claim, urgency).run())] = claim

    def _stop_unwanted(self, cards: Cards) -> None:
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
        task.add_done_callback(lambda _: self._engine.store.wake_listeners())
        return task


def _agents(card: Card) -> int:
    return card.spec.best_of if card.is_racing else 1
