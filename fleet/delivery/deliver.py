"""Delivers landed work: to the base with `fleet land`, or to a remote with `fleet pr`."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from board.cards import Work
from board.errors import Refused
from fleet.delivery import forge
from fleet.delivery.fast_forward import fast_forward
from fleet.delivery.remote_work import RemoteWork
from fleet.formatting import count
from fleet.git import integration
from fleet.git.preflight import check_repository
from fleet.git.remote import Remote
from fleet.git.repository import Commit
from fleet.reports.pull_request import describe
from fleet.runner import lock
from fleet.runner.components import Components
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


async def land(parts: Components) -> Delivery:
    base = parts.base
    if base.remote:
        raise Refused(f"The base {base.name} is a remote's branch.", "Deliver with `fleet pr`.")
    with ExitStack() as held:
        try:
            held.enter_context(lock.exclusive(parts.project))
        except lock.AlreadyRunning as running:
            work = await _as_it_stands(parts, running)
            await fast_forward(base, work)
        else:
            await parts.recover()
            work = await _brought_up_to_date(parts)
            await fast_forward(base, work)
            await parts.base_sync.apply(await parts.base_sync.plan())
    return await _delivery(parts, f"Moved {base.name} forward by", work)


async def pull_request(parts: Components, *, unfinished: bool = False) -> Delivery:
    with lock.exclusive(parts.project):
        remote = await Remote.of(parts.base)
        await parts.recover()
        remote_work = RemoteWork(
            parts.config,
            parts.store,
            remote,
            parts.checks,
            parts.review_rules,
            parts.conflict_cards,
        )
        # Unfinished cards are pushed first, so that they are safe even if the rest is refused.
        notes = [note async for note in remote_work.push_unfinished()] if unfinished else []
        try:
            delivery = await _offer(parts, remote_work)
        except Refused as refusal:
            raise Refused("\n".join([*notes, refusal.cause]), refusal.fix) from refusal
        return replace(delivery, note="\n".join(filter(None, [*notes, delivery.note])))


async def _offer(parts: Components, remote_work: RemoteWork) -> Delivery:
    remote = remote_work.remote
    theirs = await remote.fetch(integration.NAME)
    work = await _brought_up_to_date(parts)
    if work.base == work.head:
        return Delivery("", [], [])
    if theirs:
        work = Work(work.base, await remote_work.take_in(theirs, work))
        await _refuse_open_conflicts(parts)
    await remote.push(work.head, integration.NAME, replacing=theirs)
    await parts.project.repository.set_ref(integration.PUSHED, work.head)
    if any(card.planned for card in (await parts.store.cards()).values()):
        await remote.note_offer(work.head)
    delivery = await _delivery(parts, f"Pushed {integration.NAME} to {remote.name}, with", work)
    note = await forge.propose(remote, parts.base, *describe(delivery.cards))
    return replace(delivery, note=note)


async def _brought_up_to_date(parts: Components) -> Work:
    """What there is to deliver: on the base's tip, and checked as it will arrive."""
    await parts.base.fetch()
    await check_repository(parts.project.repository, await parts.base.tip())
    sync = await parts.base_sync.plan()
    if sync.new != sync.base_tip and not sync.left_behind:
        _refuse_failure(parts, await parts.base_sync.check(sync))
    await parts.base_sync.apply(sync)
    await _refuse_open_conflicts(parts)
    return Work(sync.base_tip, sync.new)


async def _as_it_stands(parts: Components, running: Refused) -> Work:
    """During a run the branch is the runner's, so only a plain fast-forward will do."""
    work = Work(await parts.base.tip(), await parts.integration.tip())
    built_on = await parts.project.repository.resolve(integration.BUILT_ON) or work.base
    in_line = [(work.head, work.base), (work.base, built_on)]
    if not all([await parts.project.repository.contains(*pair) for pair in in_line]):
        raise Refused(f"{parts.base.name} has moved. {running.cause}", "Land once it has ended.")
    await _refuse_open_conflicts(parts)
    if work.base != work.head:
        _refuse_failure(parts, await parts.checks.verdict(work.head, parts.config.merge_checks))
    return work


def _refuse_failure(parts: Components, failure: Failure | None) -> None:
    if failure:
        raise Refused(
            f"On top of {parts.base.name} as it now is, the work fails: {failure.headline}.\n"
            f"{failure.result.output}",
            "Nothing was delivered. Add a card to mend it, then `fleet run --allow-failing-base`.",
        )


async def _refuse_open_conflicts(parts: Components) -> None:
    if conflicts := await parts.conflict_cards.unfinished():
        ids = " ".join(card.id for card in conflicts)
        troubles = "\n".join(f"{card.id}: {card.spec.body}" for card in conflicts)
        raise Refused(
            f"Some work has to be brought over by a card first.\n{troubles}",
            f"Nothing was delivered. Run `fleet run {ids}`, then try again.",
        )


async def _delivery(parts: Components, action: str, work: Work) -> Delivery:
    commits = await parts.project.repository.commits_of(work)
    board = views(await parts.store.cards())
    cards = [board[card_id] for commit in commits for card_id in commit.cards if card_id in board]
    return Delivery(action, commits, cards)
