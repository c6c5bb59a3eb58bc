"""Telling a card's agent that a person has changed its task."""

from board.cards import Card, Spec
from board.events import FeedbackKind
from board.store import Transaction


def _brief(spec: Spec) -> object:
    return spec.title, spec.body, spec.verify, spec.touches, spec.attachments


async def tell_of_edit(tx: Transaction, before: Card, card: Card) -> None:
    if not card.progress.claims or _brief(card.spec) == _brief(before.spec):
        return
    from subagents.prompt import describe  # slow to load, and rarely needed

    text = f"A person has changed the task.\n\n{describe(card.spec, card.spec.verify)}"
    await tx.add_feedback(card, FeedbackKind.REMARK, text, person=True)
