"""What follows for a group when a person sends its pilot back after followers have begun."""

from collections.abc import Sequence
from dataclasses import replace

from board.cards import Card, State
from board.events import CardGraded, FeedbackKind
from board.groups import by_group
from board.pilots import pilots
from board.store import Transaction
from fleet.git.repository import Repository
from fleet.merge import conditions

_FINISHED = (State.REVIEW, State.MERGING, State.DONE)


async def pass_on(
    tx: Transaction, repository: Repository, sent_back: Sequence[Card], words: str
) -> None:
    """Unapproved followers hear the words at their next turn, and finished ones get a flag.

    Those that have not begun need nothing: they wait for the pilot again, and then learn from it.
    """
    ids = {card.id for card in sent_back if card.item}
    for group in by_group(await tx.cards()).values() if ids else ():
        if not (pilot := next((each for each in pilots(group) if each.id in ids), None)):
            continue
        remark = f"Your example, {pilot.spec.title!r}, was sent back. A person says of it: {words}"
        for card in group:
            if card.id in ids or not (card.is_follower and card.progress.claims):
                continue
            if card.landing.delivered or card.landing.approved:
                continue
            # A finished one may yet get another turn, which ends its flags.
            await tx.add_feedback(card, FeedbackKind.REMARK, remark, person=True)
            if card.state in _FINISHED:
                await _flag(tx, repository, card, f"its pilot {pilot.id} was sent back afterwards")


async def _flag(tx: Transaction, repository: Repository, card: Card, text: str) -> None:
    if text in card.branch.flags:
        return
    card = await tx.update(
        card,
        branch=replace(card.branch, flags=(*card.branch.flags, text)),
        landing=replace(card.landing, needs_approval=True),
    )
    if card.is_stacked:
        await conditions.record(repository, card, str(card.landing.identity))
    await tx.record(CardGraded(text, card=card.id))
