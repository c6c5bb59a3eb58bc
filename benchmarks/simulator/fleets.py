"""Runs a workload: agents take their turns when the product's own `Ledger` admits them."""

import heapq
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count

from benchmarks.simulator.cache import History
from benchmarks.simulator.server import Request, Server
from benchmarks.simulator.workloads import PREFIX_TOKENS, Card, Workload
from board.usage import Usage
from subagents.admission.budgets import Budget, UnlimitedBudget
from subagents.admission.cache_size import CacheSize
from subagents.admission.gate import POLL_SECONDS
from subagents.admission.ledger import Ledger
from subagents.admission.reservation import Reservation

# Fleet's own time to open a worktree, to handle a turn and to land a card.
START_SECONDS, TURN_SECONDS, LANDING_SECONDS = 0.3, 0.08, 0.5


class Clock:
    def __init__(self) -> None:
        self.now = 0.0
        self._events: list[tuple[float, int, Callable[[], None]]] = []
        self._order = count()

    @property
    def until_next(self) -> float:
        return self._events[0][0] - self.now if self._events else math.inf

    def after(self, seconds: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._events, (self.now + seconds, next(self._order), action))

    def advance(self, seconds: float) -> None:
        end = self.now + seconds
        while self._events and self._events[0][0] <= end + 1e-9:
            self.now, _, action = heapq.heappop(self._events)
            action()
        self.now = end


@dataclass(frozen=True)
class Way:
    """How each fleet is run."""

    # The cache that the server's flags give it.
    cache: CacheSize
    budget: Callable[[], Budget] = UnlimitedBudget
    jobs: int = 256
    # With the worktree's path first in the prompt, cards share no prefix.
    path_first: bool = False
    reports_cached: bool = True
    max_sequences: int = 256


@dataclass(frozen=True)
class Result:
    seconds: float
    computed_tokens: int


@dataclass(eq=False)
class Agent:
    card: Card
    reservation: Reservation
    history: History
    turn: int = 0


class Fleet:
    def __init__(self, cards: Sequence[Card], way: Way, server: Server, clock: Clock) -> None:
        self._way, self._server, self._clock = way, server, clock
        self._ledger = Ledger(way.budget())
        shared = 0 if way.path_first else server.cache.keep_prefix(PREFIX_TOKENS)
        server.computed_tokens += shared
        self._agents = {
            str(place): Agent(
                card, Reservation(str(place), "", PREFIX_TOKENS, urgency=urgency), History(shared)
            )
            for place, (card, urgency) in enumerate(zip(cards, _urgencies(cards), strict=True))
        }
        self._blocked = list(self._agents.values())
        self._ready: list[Agent] = []
        self._landed: set[int] = set()
        self._running = 0
        self._next_poll = 0.0

    @property
    def is_done(self) -> bool:
        return len(self._landed) == len(self._agents)

    def start(self) -> None:
        self._find_ready()
        self._tick()

    def _tick(self) -> None:
        """Stands for the gate's timer, which fires when a place is lent."""
        self._dispatch()
        if not self.is_done:
            self._clock.after(1, self._tick)

    def _find_ready(self) -> None:
        ready = [each for each in self._blocked if self._landed.issuperset(each.card.parents)]
        self._blocked = [each for each in self._blocked if each not in ready]
        self._ready = sorted(self._ready + ready, key=lambda each: -each.reservation.urgency)

    def _dispatch(self) -> None:
        for reservation in self._ledger.admit_waiting(self._clock.now):
            self._send(self._agents[reservation.key])
        while self._ready and self._running < self._way.jobs:
            if not self._ledger.book(self._ready[0].reservation, self._clock.now):
                return
            self._running += 1
            self._clock.after(START_SECONDS, partial(self._ask, self._ready.pop(0)))

    def _ask(self, agent: Agent) -> None:
        reservation = agent.reservation
        reservation.own_tokens = agent.card.turns[agent.turn].prompt - PREFIX_TOKENS
        if self._ledger.request_turn(reservation, self._clock.now):
            self._send(agent)
        else:
            self._dispatch()

    def _send(self, agent: Agent) -> None:
        turn, now = agent.card.turns[agent.turn], self._clock.now
        rank, on_reply = (-agent.reservation.urgency, now), partial(self._replied, agent, now)
        total = turn.prompt + turn.reply
        self._server.submit(Request(rank, agent.history, turn.prompt, total, on_reply))

    def _replied(self, agent: Agent, sent: float, request: Request) -> None:
        turn, now = agent.card.turns[agent.turn], self._clock.now
        usage = Usage(turn.prompt, request.cached if self._way.reports_cached else None, turn.reply)
        self._ledger.replied(agent.reservation, usage, now - sent, now)
        if now >= self._next_poll:
            self._next_poll = now + POLL_SECONDS
            self._ledger.saw(self._server.activity)
        agent.turn += 1
        then = self._ask if agent.turn < len(agent.card.turns) else self._end
        self._clock.after(TURN_SECONDS + turn.tool_seconds, partial(then, agent))
        self._dispatch()

    def _end(self, agent: Agent) -> None:
        self._ledger.leave(agent.reservation.key, ended=True)
        self._running -= 1
        self._clock.after(LANDING_SECONDS, partial(self._land, agent))
        self._dispatch()

    def _land(self, agent: Agent) -> None:
        self._landed.add(int(agent.reservation.key))
        self._find_ready()
        self._dispatch()


def _urgencies(cards: Sequence[Card]) -> list[int]:
    chains = [0] * len(cards)
    for place in reversed(range(len(cards))):
        for parent in cards[place].parents:
            chains[parent] = max(chains[parent], chains[place] + 1)
    return chains


def simulate(workload: Workload, way: Way) -> Result:
    clock, server = Clock(), Server(workload.shape, way.cache, way.max_sequences)
    fleets = [Fleet(cards, way, server, clock) for cards in workload.boards]
    for place, fleet in enumerate(fleets):
        clock.after(place * workload.stagger_seconds, fleet.start)
    while not all(fleet.is_done for fleet in fleets):
        seconds, ended = server.run(clock.now, clock.until_next)
        clock.advance(seconds)
        for request in ended:
            request.on_reply(request)
    return Result(clock.now, server.computed_tokens)
