"""What a person wants to know on coming back, beside the cards themselves."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from board.events import (
    CardStarted,
    DecisionMade,
    Event,
    ModelReplied,
    Notice,
    RunCompleted,
    RunStarted,
)
from board.usage import Spent
from fleet.api.open_board import OpenBoard
from fleet.merge import pushed_work
from fleet.reports.spans import Log
from fleet.reports.timeline import Timeline

_NOTICES = 20


async def notices(fleet: OpenBoard) -> list[Notice]:
    """Those about the whole board since the latest run began, the newest first."""
    started = await fleet.store.latest(RunStarted)
    since = await fleet.store.all_of(Notice, started.id if started else 0)
    ids = [each.id for each in reversed(since) if not each.card][:_NOTICES]
    with_text = [(await fleet.store.events(each - 1, limit=1))[0] for each in ids]
    return [each for each in with_text if isinstance(each, Notice)]


async def recent_trouble(fleet: OpenBoard) -> list[Notice]:
    """What `trouble_after` would hold by now, had it been given every event."""
    if not (found := await notices(fleet)):
        return []
    replies = await fleet.store.all_of(ModelReplied, found[-1].id)
    return trouble_after([], sorted([*found, *replies[-1:]], key=lambda each: each.id))


def trouble_after(before: Sequence[Notice], news: Sequence[Event]) -> list[Notice]:
    """The run's notices that no reply of a model has followed, such as that its server is down."""
    trouble = list(before)
    for event in news:
        if isinstance(event, ModelReplied | RunStarted):
            trouble = []
        elif isinstance(event, Notice) and not event.card:
            trouble.append(event)
    return trouble[-2:]


async def flaky_tests(fleet: OpenBoard) -> dict[str, int]:
    return await fleet.store.flakes()


async def warnings(fleet: OpenBoard) -> list[str]:
    """Of work that a person took back, and that a pull request still has."""
    pushed = await pushed_work.unwanted(fleet.store)
    return list(dict.fromkeys(map(pushed_work.warning, pushed.values())))


async def last_active(fleet: OpenBoard) -> dict[str, str]:
    """When something last happened to each card."""
    return await fleet.store.last_active()


async def decided_at(fleet: OpenBoard) -> dict[str, str]:
    return {each.decision: each.time for each in await fleet.store.all_of(DecisionMade)}


@dataclass(frozen=True, slots=True)
class RunFigures:
    started: RunStarted
    seconds: float
    # With what the cards used that have been removed since.
    spent: Spent
    # None once its cards are removed, or `fleet gc` has deleted their transcripts.
    timeline: Timeline | None


async def last_run(fleet: OpenBoard) -> RunFigures | None:
    """Those of the latest run in which a card was worked on. Older events are not read."""
    cards = await fleet.store.cards()
    for run in reversed(await fleet.store.all_of(RunStarted)):
        log = Log(await fleet.store.events(run.id - 1, text=False), cards)
        timeline, events = await asyncio.to_thread(Timeline.of_last_run, log), _events_of(run, log)
        if timeline or any(isinstance(each, CardStarted) for each in events):
            seconds = timeline.seconds if timeline else events[-1].timestamp - run.timestamp
            return RunFigures(run, seconds, _spent_in(events), timeline)
    return None


def _events_of(run: RunStarted, log: Log) -> list[Event]:
    edge = next((each for each in log.run_edges if each.id > run.id), None)
    last = edge.id - isinstance(edge, RunStarted) if edge else log.events[-1].id
    return [each for each in log.events if run.id <= each.id <= last]


def _spent_in(run: Sequence[Event]) -> Spent:
    spent = sum((Spent(e.usage, e.cost) for e in run if isinstance(e, ModelReplied)), Spent())
    # `fleet gc` deletes replies, and the run's own count stays.
    return Spent(run[-1].usage, spent.cost) if isinstance(run[-1], RunCompleted) else spent
