"""Handing landed work over: to the base with `land`, or to a remote with `pr`."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from board.cards import Work
from board.errors import Refused
from fleet.api.engine import engine_for
from fleet.api.open_board import OpenBoard
from fleet.attempt.engine import Engine
from fleet.config.schema import Config
from fleet.delivery import forge
from fleet.delivery.fast_forward import fast_forward
from fleet.delivery.remote_work import push_unfinished, take_in
from fleet.formatting import count
from fleet.git import integration
from fleet.git.preflight import check_repository
from fleet.git.remote import Remote
from fleet.git.repository import Commit
from fleet.merge.base_sync import BaseSync
from fleet.merge.conflict_cards import open_carriers
from fleet.reports.pull_request import describe
from fleet.runner import lock
from fleet.runner.recovery import recover
from fleet.views import CardView, views
from fleet.workspaces import Failure


@dataclass(frozen=True, slots=True)
class Delivery:
    # What was done, up to the count of commits.
    action: str
    commits: Sequence[Commit]
    cards: Sequence[CardView]
    # For a pull request: what came of it, with its link.
    note: str = ""

    @property
    def headline(self) -> str:
        if not self.commits:
            return "Nothing to deliver: the base has all that has landed."
        return f"{self.action} {count(len(self.commits), 'commit')}."


async def land(fleet: OpenBoard, config: Config) -> Delivery:
    async with engine_for(fleet, config) as engine:
        base = engine.base
        if base.remote:
            raise Refused(f"The base {base.name} is a remote's branch.", "Deliver with `fleet pr`.")
        with ExitStack() as held:
            try:
                held.enter_context(lock.exclusive(fleet.project))
            except lock.AlreadyRunning as running:
                work = await _as_it_stands(engine, running)
                await fast_forward(base, work)
            else:
                await recover(engine)
                work = await _brought_up_to_date(engine)
                await fast_forward(base, work)
                await (await BaseSync.plan(engine)).apply()
        return await _delivery(engine, f"Moved {base.name} forward by", work)


async def pull_request(fleet: OpenBoard, config: Config, *, unfinished: bool = False) -> Delivery:
    with lock.exclusive(fleet.project):
        async with engine_for(fleet, config) as engine:
            remote = await Remote.of(engine.base)
            await recover(engine)
            # First, so that they are safe even if the rest is refused.
            notes = [note async for note in push_unfinished(engine, remote)] if unfinished else []
            try:
                delivery = await _offer(engine, remote)
            except Refused as refusal:
                raise Refused("\n".join([*notes, refusal.cause]), refusal.fix) from refusal
            return replace(delivery, note="\n".join(filter(None, [*notes, delivery.note])))


async def _offer(engine: Engine, remote: Remote) -> Delivery:
    theirs = await remote.fetch(integration.NAME)
    work = await _brought_up_to_date(engine)
    if work.base == work.head:
        return Delivery("", [], [])
    if theirs:
        work = Work(work.base, await take_in(engine, theirs, work))
        await _refuse_open_conflicts(engine)
    await remote.push(work.head, integration.NAME, replacing=theirs)
    await engine.repository.set_ref(integration.PUSHED, work.head)
    if any(card.planned for card in (await engine.store.cards()).values()):
        await remote.note_offer(work.head)
    delivery = await _delivery(engine, f"Pushed {integration.NAME} to {remote.name}, with", work)
    note = await forge.propose(remote, engine.base, *describe(delivery.cards))
    return replace(delivery, note=note)


async def _brought_up_to_date(engine: Engine) -> Work:
    """What there is to deliver: on the base's tip, and checked as it will arrive."""
    await engine.base.fetch()
    await check_repository(engine.repository, await engine.base.tip())
    sync = await BaseSync.plan(engine)
    if sync.new != sync.base_tip and not sync.stranded:
        _refuse_failure(engine, await sync.verdict())
    await sync.apply()
    await _refuse_open_conflicts(engine)
    return Work(sync.base_tip, sync.new)


async def _as_it_stands(engine: Engine, running: Refused) -> Work:
    """During a run the branch is the runner's, so only a plain fast-forward will do."""
    work = Work(await engine.base.tip(), await engine.integration.tip())
    built_on = await engine.repository.resolve(integration.BUILT_ON) or work.base
    in_line = [(work.head, work.base), (work.base, built_on)]
    if not all([await engine.repository.contains(*pair) for pair in in_line]):
        raise Refused(f"{engine.base.name} has moved. {running.cause}", "Land once it has ended.")
    await _refuse_open_conflicts(engine)
    if work.base != work.head:
        _refuse_failure(engine, await engine.checks.verdict(work.head, engine.config.merge_checks))
    return work


def _refuse_failure(engine: Engine, failure: Failure | None) -> None:
    if failure:
        raise Refused(
            f"On top of {engine.base.name} as it now is, the work fails: {failure.headline}.\n"
            f"{failure.result.output}",
            "Nothing was delivered. Add a card to mend it, then `fleet run --allow-failing-base`.",
        )


async def _refuse_open_conflicts(engine: Engine) -> None:
    if carriers := await open_carriers(engine):
        ids = " ".join(card.id for card in carriers)
        troubles = "\n".join(f"{card.id}: {card.spec.body}" for card in carriers)
        raise Refused(
            f"Some work has to be brought over by a card first.\n{troubles}",
            f"Nothing was delivered. Run `fleet run {ids}`, then try again.",
        )


async def _delivery(engine: Engine, action: str, work: Work) -> Delivery:
    commits = await engine.repository.commits_of(work)
    board = views(await engine.store.cards())
    cards = [board[card_id] for commit in commits for card_id in commit.cards if card_id in board]
    return Delivery(action, commits, cards)
