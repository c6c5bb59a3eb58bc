"""`fleet deliver`: moves each base forward to the cards that may go."""

from collections.abc import Collection, Sequence

from board.cards import Cards
from board.concurrency import uninterruptible
from board.delivery import NOT_APPROVED, NOT_LANDED
from board.errors import Refused
from board.graph import scope_of
from fleet.delivery.checkout import settle
from fleet.delivery.fast_forward import check_fast_forward, fast_forward
from fleet.delivery.preparing import note_what_is_left, prepare
from fleet.delivery.result import Delivery
from fleet.delivery.selection import Selection, select
from fleet.formatting import listed
from fleet.merge.reconcile import mark_delivered, still_stacked
from fleet.merge.stack import BaseFails, Stack
from fleet.runner.landing_parts import LandingParts
from fleet.user_worktree import UserWorktree
from fleet.workspaces.manifests import Manifests


async def deliver(parts: LandingParts, ids: Sequence[str]) -> Delivery:
    """Deliver these cards with their ancestors, all or none. With no ids, all that may go."""
    store, delivery = parts.store, Delivery()
    async with store.write():  # a delivery that is still alive holds this lock
        await settle(parts.project.repository)
    wanted = scope_of(await store.cards(), ids) if ids else None
    stacks = _local(await prepare(parts, wanted), delivery)
    try:
        selections = {stack: await select(parts, stack, wanted, delivery) for stack in stacks}
    except BaseFails as error:
        raise Refused(error.cause, f"Nothing was delivered. {error.fix}") from None
    await note_what_is_left(parts, delivery, wanted)
    _refuse_unless_all_go(ids, await store.cards(), selections.values(), delivery)
    selections = {stack: each for stack, each in selections.items() if not each.is_empty}
    for stack, chosen in selections.items():  # so that no base moves if another cannot
        await check_fast_forward(stack.base, chosen.work)
    for stack, chosen in selections.items():
        await uninterruptible(_move_base(parts, stack, chosen))
        await _report(parts, stack, chosen, delivery)
    if parts.moves_stacks:  # otherwise the runner puts the rest on the new base
        for stack in selections:
            await stack.refresh(follow_base=True)
    return delivery


def _local(stacks: Sequence[Stack], delivery: Delivery) -> list[Stack]:
    remote = [
        f"The base {stack.base.name} is a remote's branch." for stack in stacks if stack.base.remote
    ]
    if remote and len(remote) == len(stacks):
        raise Refused(remote[0], "Deliver with `fleet pr`.")
    delivery.notes += [f"{each} Deliver its cards with `fleet pr`." for each in remote]
    return [stack for stack in stacks if not stack.base.remote]


def _refuse_unless_all_go(
    named: Sequence[str], board: Cards, selections: Collection[Selection], delivery: Delivery
) -> None:
    going = {card.id for chosen in selections for card in chosen.cards}
    staying = [
        board[each] for each in named if each not in going and not board[each].landing.delivered
    ]
    if staying:
        needed = scope_of(board, [card.id for card in staying])
        reasons = {card.id: NOT_LANDED for card in staying} | {
            card_id: why for card_id, why in delivery.stayed.items() if card_id in needed
        }
        fix = "`fleet show ID` says what a card waits for."
        if unapproved := [each for each, why in reasons.items() if why == NOT_APPROVED]:
            fix = f"Review the work, then run `fleet approve {' '.join(unapproved)}`."
        raise Refused(
            "\n".join(
                f"Card {card_id!r} cannot be delivered: {why}." for card_id, why in reasons.items()
            ),
            f"Nothing was delivered. {fix}",
        )


async def _move_base(parts: LandingParts, stack: Stack, chosen: Selection) -> None:
    """Move the base and mark the cards in one transaction, so no `fleet undo` comes between."""
    async with parts.store.write() as tx:
        for card in chosen.cards:
            if not await still_stacked(tx, card):
                raise Refused(
                    f"Card {card.id!r} left the stack while the delivery was being checked.",
                    "Nothing was changed. Run `fleet deliver` again.",
                )
        await fast_forward(stack.base, chosen.work)
        await mark_delivered(tx, chosen.cards, await stack.base.repository.commits_of(chosen.work))


async def _report(parts: LandingParts, stack: Stack, chosen: Selection, delivery: Delivery) -> None:
    repository, setup = stack.base.repository, parts.config.setup
    commits = await repository.commits_of(chosen.work)
    delivery.add(f"Moved {stack.base.name} forward by", commits, chosen.cards)
    manifests = Manifests(setup)
    if changed := [path for path in await repository.files(chosen.work) if path in manifests]:
        how = f"Run `{'; '.join(setup)}`" if setup else "Install them again"
        delivery.notes.append(
            f"Dependencies may have changed, in {listed(changed)}. {how} in your checkout."
        )
    for card in chosen.cards:
        if await (worktree := UserWorktree.of(parts.project, card)).edits():
            delivery.notes.append(
                f"Your edits in {worktree.worktree.path} were not delivered with {card.id}."
            )
