"""Gets the stacks ready for a delivery: on their bases' tips, with all approved cards merged."""

from collections.abc import Collection, Sequence

from board.cards import Card, State
from board.concurrency import with_timeout
from board.errors import Refused
from board.events import CardFailed, CardReturned, CardWithdrawn, Notice, RunStarted
from board.graph import scope_of
from board.ordering import mergeable
from board.store.watching import watching_others
from fleet.delivery.result import Delivery
from fleet.git.preflight import check_repository
from fleet.merge.broken_checks import flag_breakers
from fleet.merge.stack import BaseFails, Stack
from fleet.project import Project
from fleet.runner import lock
from fleet.runner.landing_parts import LandingParts
from fleet.user_worktree import UserWorktree

# A runner that is killed writes nothing, so this often the lock is looked at.
_POLL_SECONDS = 1


async def prepare(parts: LandingParts, wanted: Collection[str] | None) -> list[Stack]:
    """Returns the stacks that the delivery concerns."""
    await parts.rules_watch.look()
    if parts.moves_stacks:
        stacks = await _bring_up_to_date(parts, wanted)
    else:
        await _wait_for_the_runner(parts, wanted)
        stacks = await _stacks_for(parts, wanted)
    for stack in stacks:
        await flag_breakers(parts.checks, stack)
    return stacks


async def _bring_up_to_date(parts: LandingParts, wanted: Collection[str] | None) -> list[Stack]:
    stacks = await _stacks_for(parts, wanted)
    for stack in stacks:
        await check_repository(stack.base.repository, await stack.base.tip())
        try:
            await stack.refresh(follow_base=True)
        except BaseFails as error:
            raise Refused(error.cause, f"Nothing was delivered. {error.fix}") from None
    await parts.queue.drain(wanted)
    return stacks


async def _stacks_for(parts: LandingParts, wanted: Collection[str] | None) -> list[Stack]:
    cards = (await parts.store.cards(wanted)).values()
    with_work = await parts.stacks.for_cards(
        c for c in cards if c.is_stacked or c.state is State.MERGING
    )
    # A stack may be in git alone, if the board was lost.
    in_git = await parts.stacks.in_use() if wanted is None else []
    return await parts.stacks.fetched(dict.fromkeys([*in_git, *with_work]))


async def _wait_for_the_runner(parts: LandingParts, wanted: Collection[str] | None) -> None:
    """Beside a run, wait until it has merged the cards that are in its queue now."""
    store = parts.store
    started = await store.latest(RunStarted)
    if not started or started.pid != (holder := lock.holder(parts.project)):
        raise lock.AlreadyRunning(str(lock.holder(parts.project)))
    cards = await store.cards()
    scope = scope_of(cards, started.ids).intersection(cards if wanted is None else wanted)
    waiting = {card.id for card in mergeable(cards, scope)}
    async with watching_others(store) as changed:
        while lock.holder(parts.project) == holder and mergeable(await store.cards(), waiting):
            await with_timeout(_POLL_SECONDS, changed.wait())
            changed.clear()


async def lacks_edits(project: Project, card: Card) -> str | None:
    """Why the landed card may not go, if its diff shows edits that its commit does not have."""
    if not await (opened := UserWorktree.of(project, card)).edits():
        return None
    return (
        f"its commit lacks your edits in {opened.worktree.path}. "
        f"Run `fleet approve {card.id}` to land it again with them, or discard them"
    )


async def note_what_is_left(
    parts: LandingParts, delivery: Delivery, wanted: Collection[str] | None
) -> None:
    """Add the cards with finished work that are not on a stack, and the operation's notices."""
    board, since = await parts.store.cards(wanted), parts.since
    just_withdrawn = {event.card for event in await parts.store.all_of(CardWithdrawn, since)}
    merged_in_vain = {event.card for event in await parts.store.all_of(CardReturned, since)}
    merged_in_vain |= {event.card for event in await parts.store.all_of(CardFailed, since)}
    for card in board.values():
        why = card.reason or f"it is {card.state}"
        is_due = card.is_stacked or card.state is State.MERGING
        if is_due and (missing := parts.stacks.missing_base(card)):
            delivery.hold_back({card.id: str(missing)}, needs_run=False)
        elif card.state in (State.DONE, State.CANCELLED):
            continue
        elif card.id in just_withdrawn | merged_in_vain or card.branch.carried:
            delivery.hold_back({card.id: why})
        elif card.landing.withdrawn or card.state in (State.MERGING, State.REVIEW):
            delivery.stayed[card.id] = why
    events: Sequence[object] = await parts.store.events(since)
    delivery.notes[:0] = [event.text for event in events if isinstance(event, Notice)]
