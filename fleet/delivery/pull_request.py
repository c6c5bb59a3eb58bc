"""`fleet pr`: pushes the cards that may be delivered, and opens a pull request for each base."""

from dataclasses import replace

from board.cards import RequestState
from board.errors import Refused
from board.events import CardOffered
from fleet.delivery.destination import Destination
from fleet.delivery.forges.connection import connect
from fleet.delivery.forges.location import Location
from fleet.delivery.preparing import note_what_is_left, prepare
from fleet.delivery.remote_work import RemoteWork
from fleet.delivery.result import Delivery, Move
from fleet.delivery.selection import Offer, build_offer
from fleet.git.remote import Remote
from fleet.merge.reconcile import still_stacked
from fleet.merge.stack import Stack
from fleet.reports.pull_request import describe
from fleet.runner.landing_parts import LandingParts


async def pull_request(parts: LandingParts, since: int, *, unfinished: bool) -> Delivery:
    """The result tells of the events after `since`."""
    delivery = Delivery()
    await Remote.of(parts.base)  # raises if there is none
    if unfinished:  # first, so that they are safe even if the rest is refused
        delivery.notes += await push_unfinished(parts)
    try:
        for stack in await prepare(parts, None):
            location = await Location.of(parts.config.forge, stack.base)
            async with connect(location, parts.redactor) as forge:
                await _push(parts, await Destination.of(stack, location, forge), delivery)
    except Refused as refusal:
        raise Refused("\n".join([*delivery.notes, refusal.cause]), refusal.fix) from refusal
    await note_what_is_left(parts, delivery, since, None)
    return delivery


async def push_unfinished(parts: LandingParts) -> list[str]:
    remote_work = _remote_work(parts, await Remote.to_push_to(parts.base))
    return [note async for note in remote_work.push_unfinished()]


def _remote_work(parts: LandingParts, remote: Remote) -> RemoteWork:
    return RemoteWork(parts.config, parts.store, remote, parts.review_rules, parts.conflict_cards)


async def _push(parts: LandingParts, destination: Destination, delivery: Delivery) -> None:
    stack, remote = destination.stack, destination.location.remote
    remote_work, repository = _remote_work(parts, remote), remote.repository
    branch = await destination.branch(await remote_work.our_identities())
    if (theirs := await remote.fetch(branch)) and (await stack.snapshot()).changes:
        await remote_work.take_in(stack, theirs)
    await _refuse_open_conflicts(parts, stack)
    board, after = await parts.store.cards(), parts.config.reviews_after
    own = {card.id for card in board.values() if card.request.state is RequestState.OPEN}
    offer = await build_offer(stack, board, None, delivery, all_need_approval=after, elsewhere=own)
    if offer.work.base == offer.work.head:
        if theirs and await remote_work.holds_withdrawn_work(stack, theirs):
            delivery.notes.append(
                f"{remote.name}/{branch} holds cards that you took back. Close its request."
            )
        return
    tip = await remote_work.keeping_others_commits(stack, offer.work, theirs)
    await remote.push(tip, branch, replacing=theirs)
    await repository.set_ref(stack.branch.pushed, tip)
    if any(card.planned for card in board.values()):
        await remote.note_offer(tip)
    commits = await repository.commits_of(offer.work)
    delivery.moves.append(Move(f"Pushed {branch} to {remote.name}, with", commits))
    delivery.delivered += [card.id for card in offer.cards]
    delivery.unchecked += [card.id for card in offer.cards if not card.landing.checked]
    proposal = await destination.propose(branch, *describe(offer.cards))
    delivery.notes.append(parts.redactor.redact(proposal.message))
    delivery.lacks_request |= proposal.has_failed
    if not proposal.has_failed:
        await _mark_offered(parts, offer, proposal.url)


async def _refuse_open_conflicts(parts: LandingParts, stack: Stack) -> None:
    """A push would otherwise drop what a reviewer has pushed."""
    cards = list(filter(stack.base.is_target_of, await parts.conflict_cards.unfinished()))
    if cards:
        ids = " ".join(card.id for card in cards)
        problems = "\n".join(f"{card.id}: {card.spec.body}" for card in cards)
        raise Refused(
            f"Some work has to be brought over by a card first.\n{problems}",
            f"Nothing was pushed. Run `fleet run {ids}`, then try again.",
        )


async def _mark_offered(parts: LandingParts, offer: Offer, url: str | None) -> None:
    async with parts.store.write() as tx:
        for offered in offer.cards:
            if card := await still_stacked(tx, offered):
                landing = replace(
                    card.landing, offered=True, pull_request=url or card.landing.pull_request
                )
                if landing != card.landing:
                    await tx.move(card, CardOffered, landing=landing)
