"""Keeps work from landing, or being delivered, before its agent has heard all that binds it.

An agent that is at work gets the news with its next turn. This sends back the cards whose agents
have stopped. It moves no stack's branch, so it works during a run.
"""

from dataclasses import replace

from board import steering
from board.cards import Card
from board.events import CardAnswered, CardReturned, FeedbackKind
from board.rule_scope import ROOT, described
from board.steering import Directive, Kind, Reach
from board.store import Transaction
from board.usage import Effort
from fleet.git.repository import Repository
from fleet.merge.pushed_work import REOPENED
from fleet.merge.reworked import note_rework
from fleet.merge.withdraw import withdraw_all

SENT_BACK = (Reach.REOPENS, Reach.RETURNS, Reach.MAY_ANSWER)

_BRING_IN_LINE = (
    "Not finished yet: bring your work in line with all that people have told you. If it agrees "
    "already, change nothing. Then call finish again, with your whole summary."
)
_MAY_ANSWER = (
    "No person has answered you, but one has made a decision. If that settles your question, go "
    "on. If not, ask it again."
)


async def send_back_unheard(tx: Transaction, repository: Repository) -> None:
    """Queue each card that has something to hear, and would have no further turn.

    That uses up no attempt, and an approval stands if the agent changes nothing.
    """
    directives = await tx.directives()
    cards = (await tx.cards()).values() if directives else ()
    going = [card for card in cards if steering.reach(card, directives) in SENT_BACK]
    landed = [card for card in going if card.is_stacked]
    if landed:
        owed = {each.text: None for card in landed for each in steering.unheard(card, directives)}
        told = {card.id for card in cards if steering.unheard(card, directives)}
        works = dict.fromkeys(card.id for card in landed)
        await note_rework(tx, repository, works, " ".join(owed), told)
    await withdraw_all(tx, repository, landed, REOPENED)
    for card in going:
        # What followed from an earlier card's move may have moved this one.
        await _send_back(tx, await tx.card(card.id), directives)


async def _send_back(tx: Transaction, card: Card, directives: list[Directive]) -> None:
    if (reach := steering.reach(card, directives)) not in SENT_BACK:
        return
    reason = f"it has to hear {', '.join(map(_named, steering.unheard(card, directives)))}"
    event, text = (
        (CardAnswered, _MAY_ANSWER) if reach is Reach.MAY_ANSWER else (CardReturned, _BRING_IN_LINE)
    )
    await tx.add_feedback(card, FeedbackKind.RESULT, text)
    # The turns that it has used were for the task as it stood before.
    await tx.move(card, event, reason=reason, progress=replace(card.progress, effort=Effort()))


def _named(directive: Directive) -> str:
    if directive.kind is Kind.RULES:
        return f"the new rules for {described(directive.about or ROOT)}"
    return f"decision {directive.id}" if directive.is_decision else "the new brief"
