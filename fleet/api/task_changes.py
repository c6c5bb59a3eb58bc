"""Telling a card's agent that a person has changed its task, or its plan's brief."""

from dataclasses import replace
from typing import TYPE_CHECKING

from board.cards import Card, Spec, State
from board.events import CardReturned, FeedbackKind
from board.steering import Directive, Kind
from board.store import Transaction

if TYPE_CHECKING:
    from board.plans.origins import Origin  # slow to load

_PARENT_DROPPED = (
    "Not finished yet: your task no longer builds on {}, whose unlanded work you had. "
    "See that your own work stands without that, then call finish."
)


def _task(spec: Spec) -> object:
    return spec.title, spec.body, spec.verify, spec.touches, spec.attachments


async def tell_of_edit(tx: Transaction, before: Card, card: Card) -> Card:
    """Returns the card as it is afterwards."""
    if card.progress.claims and _task(card.spec) != _task(before.spec):
        from subagents.prompt import describe  # slow to load, and rarely needed

        text = f"A person has changed the task.\n\n{describe(card.spec, card.spec.verify)}"
        await tx.add_feedback(card, FeedbackKind.REMARK, text, person=True)
    dropped = ", ".join(e.parent for e in card.branch.early if e.parent not in card.spec.after)
    if not (dropped and card.state is State.REVIEW):
        return card
    # Its checks and its grade speak for a tree that had the parent's work.
    await tx.add_feedback(card, FeedbackKind.RESULT, _PARENT_DROPPED.format(dropped))
    reason = f"it started early on {dropped}, which it no longer waits for"
    return await tx.move(card, CardReturned, reason=reason)


async def tell_of_brief(tx: Transaction, before: "Origin", now: "Origin") -> None:
    """A run and a conversation keep the brief that they began with, so a change must be told."""
    brief = Directive(Kind.BRIEF, now.brief, cards=frozenset(now.cards.values()))
    directives = await tx.directives()
    if same := next((d for d in directives if brief.replaces(d) and d.text == brief.text), None):
        widened = replace(same, cards=same.cards and same.cards | brief.cards)
        await tx.save_directives([widened if each is same else each for each in directives])
    elif now.brief != before.brief:
        await tx.add_directive(brief)
