"""The result of a run: the state of its cards, and what they used."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from board.cards import Cards, State
from board.events import RunAborted, RunCompleted, RunFinished
from board.usage import CacheUse, Usage
from fleet.exit_codes import Exit
from fleet.reports.timeline import Timeline
from fleet.views import CardView


@dataclass(frozen=True)
class RunReport:
    before: Cards
    cards: Mapping[str, CardView]
    base_is_remote: bool
    # The budget limit that stopped the run, if any.
    stopped_by: str | None = None
    # Whether `fleet stop` ended it.
    interrupted: bool = False
    # The tests that failed and then passed on one tree.
    flaky: Sequence[str] = ()
    # None if no card was worked on.
    timeline: Timeline | None = None

    def with_state(self, *states: State) -> list[CardView]:
        return [view for view in self.cards.values() if view.card.state in states]

    @property
    def landed(self) -> list[CardView]:
        """The cards that landed during this run."""
        earlier = {card.id for card in self.before.values() if card.state is State.DONE}
        return [
            view
            for view in self.with_state(State.DONE)
            if view.card.id not in earlier and view.card.progress.claims
        ]

    @property
    def left(self) -> list[CardView]:
        ended = (State.DONE, State.FAILED, State.CANCELLED)
        return [view for view in self.cards.values() if view.card.state not in ended]

    @property
    def usage(self) -> Usage:
        """The tokens that this run used."""
        total = Usage()
        for card in (view.card for view in self.cards.values()):
            earlier = self.before[card.id].spent.usage if card.id in self.before else Usage()
            if card.spent.usage != earlier:
                total += card.spent.usage - earlier
        return total

    @property
    def cache(self) -> CacheUse:
        """The cache hits and misses of this run."""
        now = sum((view.card.spent.cache for view in self.cards.values()), CacheUse())
        return now - sum(
            (c.spent.cache for c in self.before.values() if c.id in self.cards), CacheUse()
        )

    @property
    def exit_code(self) -> Exit:
        if self.interrupted:
            return Exit.INTERRUPTED
        if self.stopped_by:
            return Exit.STOPPED
        if self.with_state(State.FAILED):
            return Exit.FAILED
        return Exit.WAITING if self.left else Exit.DONE

    def as_event(self) -> RunFinished:
        if self.interrupted:
            return RunAborted(self.exit_code, error=None)
        return RunCompleted(
            exit_code=self.exit_code,
            landed=[view.id for view in self.landed],
            failed=[view.id for view in self.with_state(State.FAILED)],
            left=[view.id for view in self.left],
            usage=self.usage,
            cache=self.cache if self.cache.total else None,
            stopped_by=self.stopped_by,
        )
