"""Sends a check that fails on the forge back to the card's agent."""

import time
from collections.abc import Sequence

from board.cards import Card, State, Unanswered
from board.events import Notice
from fleet.delivery.forges import FailedCheck, ForgeRequest
from fleet.delivery.pull_requests.session import Session, update_record
from fleet.formatting import escape_controls, listed, one_line
from fleet.gates.rework import Rework
from fleet.merge.decisions import Fault, send_back
from fleet.merge.reconcile import still_stacked
from mcp_servers.text import without_terminal_codes

_KEY = "check-"
_LOG_CHARS = 8000
# Gitea needs a call for each request. A sync asks about this many that were not pending.
_SETTLED_PER_SYNC = 4


async def read_checks(session: Session, cards: Sequence[Card]) -> None:
    """Send back each card whose checks failed. Give parents first: children inherit failures."""
    unseen = [card for card in cards if _key(card) not in card.request.seen and card.is_stacked]
    settled = [card for card in unseen if card.request.checks_read]
    settled.sort(key=lambda card: card.request.checks_read)
    not_due = {card.id for card in settled[_SETTLED_PER_SYNC:]}
    for card in unseen:
        request = session.requests[card.request.number]
        if f"{_KEY}{request.head}" == _key(card) and (request.checks or card.id not in not_due):
            # Not under the card's id, which would keep it from being pushed.
            with session.isolating("checks"):
                await _read(session, await session.store.card(card.id), request)


async def _read(session: Session, card: Card, request: ForgeRequest) -> None:
    if not (state := request.checks):
        state = await session.forge.check_state(request)
        await session.save(card, checks_read=0 if state == "pending" else time.time())
    if (
        state == "failed"
        and await session.is_as_pushed(card)
        and (checks := await session.forge.failed_checks(request))
    ):
        await _hand_back(session, card, request, checks)


async def _hand_back(
    session: Session, card: Card, request: ForgeRequest, checks: Sequence[FailedCheck]
) -> None:
    redact, limit = session.parts.redactor.redact, session.parts.config.limits.attempts
    names = redact(listed([one_line(each.name, 80) for each in checks]))
    reason = escape_controls(f"a check failed on its pull request: {names}")
    logs = (
        f"{each.name} ended with:\n{redact(_plain(each.log))[-_LOG_CHARS // len(checks) :]}"
        for each in checks
    )
    advice = "Mend the cause, then call finish. If your work is not the cause, say so in finish."
    text = "\n\n".join([f"Not finished: {reason}.", *logs, advice])
    async with session.store.write() as tx:
        if not (current := await still_stacked(tx, card)):
            return
        if unread := next((each for each in checks if each.problem), None):
            lacks = f"Its agent gets no log of {one_line(unread.name, 80)}. {unread.problem}"
            await tx.record(Notice(escape_controls(redact(lacks)), card=card.id))
        was = current.request
        fault = Fault(limit, earlier=was.failed_checks)
        current = await send_back(tx, session.repository, current, Rework(reason, text), fault)
        await update_record(
            tx,
            card,
            failed_checks=0 if current.state is State.FAILED else was.failed_checks + 1,
            seen=(*was.seen, _key(card)),
            unanswered=(*was.unanswered, Unanswered(_key(card), None, request.head)),
        )


def _key(card: Card) -> str:
    """Marks the pushed commit as dealt with, so that it goes back only once."""
    return _KEY + (card.request.pushed.head if card.request.pushed else "")


def _plain(log: str) -> str:
    return escape_controls(without_terminal_codes(log)).strip()
