"""`fleet status`: whether a run is going, and what waits for a person."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from board.delivery import may_go
from board.store.facts import Pushed
from board.usage import Spent
from fleet.api.background import run_status
from fleet.api.open_board import OpenBoard
from fleet.merge import pushed_work
from fleet.runner import live_run
from fleet.runner.live_run import LiveRun
from fleet.views import CardView
from fleet.views.groups import GroupView, groups_of


@dataclass(frozen=True, slots=True)
class Status:
    # None unless a run is going.
    run: LiveRun | None
    # Why the last run ended early, if it did and no other is going.
    problem: str | None
    cards: Mapping[str, CardView]
    # The tests that have been flaky lately.
    flaky: Sequence[str]
    # Work that a person took back, and that a pull request still has.
    still_pushed: Sequence[Pushed]

    @property
    def counts(self) -> dict[str, int]:
        """How many cards are at each stage. Stages with no card are left out."""
        return dict(Counter(view.stage for view in self.cards.values()))

    @property
    def groups(self) -> dict[str, GroupView]:
        return groups_of(self.cards.values())

    @property
    def needs_you(self) -> list[CardView]:
        return [view for view in self.cards.values() if view.needs_person]

    @property
    def spent(self) -> Spent:
        """What all the board's cards have used."""
        return sum((view.card.spent for view in self.cards.values()), Spent())

    @property
    def to_deliver(self) -> list[CardView]:
        """The landed cards that may go, and are in no pull request."""
        going = may_go({view.id: view.card for view in self.cards.values()})
        landed = (self.cards[card.id] for card in going if card.is_stacked)
        return [view for view in landed if not view.card.request.is_open]

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(map(pushed_work.warning, self.still_pushed)))

    def as_json(self) -> dict[str, Any]:
        """Users script against these fields."""
        return {
            "running": self.run is not None,
            "pid": self.run.pid if self.run else None,
            "since": self.run.since.isoformat(timespec="milliseconds") if self.run else None,
            "problem": self.problem,
            "counts": self.counts,
            "needs_you": [
                {
                    "id": view.id,
                    "title": view.card.spec.title,
                    "stage": view.stage,
                    "reason": view.reason,
                    "next_step": view.next_step,
                }
                for view in self.needs_you
            ],
            "groups": [group.as_json() for group in self.groups.values()],
            "to_deliver": [view.id for view in self.to_deliver],
            "flaky": self.flaky,
            "still_pushed": [
                {"id": each.card, "where": each.place, "next_step": each.next_step}
                for each in self.still_pushed
            ],
        }


async def status(fleet: OpenBoard) -> Status:
    problem, run = (await run_status(fleet)).problem, live_run.find(fleet.project)
    flaky, pushed = await fleet.store.flakes(), await pushed_work.unwanted(fleet.store)
    return Status(run, None if run else problem, await fleet.cards(), [*flaky], [*pushed.values()])
