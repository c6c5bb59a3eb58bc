"""The changes that a person can make to a board's cards.

Operations that need the runner live in the modules beside this one, since it is slow to import.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from board.actions import Action, require
from board.cards import Card, CardChanges, Need, Reviewed, Spec, State, check_text
from board.errors import InvalidInput, Refused
from board.events import (
    APPROVED,
    CardAnswered,
    CardApproved,
    CardCancelled,
    CardDrafted,
    CardMoved,
    CardRejected,
    CardRetried,
    Event,
    FeedbackKind,
)
from board.store import Transaction
from fleet.api.open_board import OpenBoard
from fleet.api.task_changes import tell_of_edit
from fleet.git.card_branch import CardBranch

if TYPE_CHECKING:
    from board.plans.matching import Changes
    from fleet.reports.run_report import RunReport


class Fleet(OpenBoard):
    async def add(self, spec: Spec, card_id: str | None = None, *, draft: bool = False) -> Card:
        self.check_names(spec.model, spec.agent)
        async with self.store.write() as tx:
            await self.pin_base(tx)
            return await tx.add(spec, card_id, draft=draft)

    async def add_plan(self, path: str | Path) -> "Changes":
        """Add or update the cards of a plan file, all or none."""
        from fleet.api.importing import import_plan

        return await import_plan(self, Path(path))

    async def run(
        self,
        ids: Sequence[str] = (),
        *,
        on_event: Callable[[Event], object] = lambda _: None,
        jobs: int | str | None = None,
        sandbox: bool = True,
        allow_failing_base: bool = False,
        watch: bool = False,
    ) -> "RunReport":
        """Run these cards and their ancestors, or all. To stop it, cancel it: nothing is lost."""
        from fleet.api import running
        from fleet.runner.run import RunOptions

        config = running.adjusted(self.config(), jobs, sandbox=sandbox)
        return await running.run(self, config, on_event, RunOptions(ids, allow_failing_base, watch))

    async def edit(
        self, card_id: str, *, new_id: str | None = None, draft: bool = False, **changes: Any
    ) -> Card:
        async with self.store.write() as tx:
            before = await _card_for(tx, card_id, Action.EDIT)
            if changes.keys() & {"model", "agent"}:
                self.check_names(
                    *(changes.get(k, getattr(before.spec, k)) for k in ("model", "agent"))
                )
            if (
                before.progress.claims
                and changes.get("best_of", before.spec.best_of) != before.spec.best_of
            ):
                raise Refused(
                    f"Card {before.id!r} has run, and only a new card can be forked.",
                    "Add a new card in its place.",
                )
            card = await tx.edit(before, replace(before.spec, **changes))
            await tell_of_edit(tx, before, card)
            if draft and card.state is not State.DRAFT:
                card = await tx.move(card, CardDrafted)
            return card if new_id is None or new_id == card.id else await tx.rename(card, new_id)

    async def prioritise(self, card_id: str, by: int) -> Card:
        async with self.store.write() as tx:
            card = await _card_for(tx, card_id, Action.EDIT)
            return await tx.edit(card, replace(card.spec, priority=card.spec.priority + by))

    async def remove(self, card_id: str) -> Card:
        async with self.store.write() as tx:
            card = await _card_for(tx, card_id, Action.REMOVE)
            await tx.remove(card)
        await CardBranch(self.project.repository, card.id).archive()
        return card

    async def cancel(self, card_id: str) -> Card:
        """Stop the card and keep its work. Cancelling it a second time does nothing."""
        async with self.store.write() as tx:
            card = await tx.card(card_id)
            if card.state is State.CANCELLED:
                return card
            require(card, Action.CANCEL)
            return await tx.move(card, CardCancelled)

    async def retry(self, card_id: str) -> Card:
        """Queue the card again, on the work that it had and with its limits reset."""
        async with self.store.write() as tx:
            card = await _card_for(tx, card_id, Action.RETRY)
            return await tx.move(card, CardRetried, progress=card.progress.retried())

    async def approve(self, card_ids: Sequence[str], *, seen: Card | None = None) -> list[Card]:
        """Approve all of the cards or none. Returns them as they were before."""
        async with self.store.write() as tx:
            cards = {
                card.id: card
                for card in [await _card_for(tx, each, Action.APPROVE, seen) for each in card_ids]
            }
            for card in cards.values():
                await self._decide(tx, card, CardApproved)
                if card.need is Need.PERMISSION:
                    await tx.add_feedback(card, FeedbackKind.GRANT, f"{APPROVED}{card.reason}")
                elif card.need is Need.SETUP:
                    await tx.add_feedback(
                        card, FeedbackKind.RESULT, "Not finished yet: setup had to run first."
                    )
            return list(cards.values())

    async def reject(self, card_id: str, message: str, *, seen: Card | None = None) -> Card:
        """Reject a draft, a request or finished work. Returns the card as it was before."""
        async with self.store.write() as tx:
            card = await _card_for(tx, card_id, Action.REJECT, seen)
            await self._decide(tx, card, CardRejected)
            if card.state is State.REVIEW:
                told = (
                    f"A person reviewed your work, and wants changes: {_checked_message(message)}"
                )
            else:
                check_text("The message", message)
                told = f"A person said no. {message}".strip()
            await tx.add_feedback(
                card, FeedbackKind.RESULT, told, person=True, setback=card.state is State.REVIEW
            )
            return card

    async def answer(self, card_id: str, text: str, *, seen: Card | None = None) -> Card:
        """Answer the agent's question. Returns the card as it was before."""
        async with self.store.write() as tx:
            card = await _card_for(tx, card_id, Action.ANSWER, seen)
            await tx.move(card, CardAnswered)
            await tx.add_feedback(
                card,
                FeedbackKind.RESULT,
                f"A person answers: {_checked_message(text)}",
                person=True,
            )
            return card

    async def say(self, card_id: str, text: str) -> Card:
        """Steer the card's agent. It hears this with its next result."""
        async with self.store.write() as tx:
            card = await _card_for(tx, card_id, Action.SAY)
            await tx.add_feedback(
                card, FeedbackKind.REMARK, f"A person says: {_checked_message(text)}", person=True
            )
            return card

    async def _decide(self, tx: Transaction, card: Card, event: type[CardMoved]) -> None:
        changes: CardChanges = {}
        if card.need is Need.SETUP:
            changes["setup"] = replace(card.setup, allowed=event is CardApproved)
        if card.state is State.REVIEW:
            changes["conflict"] = replace(card.conflict, tree=None)
            work = await CardBranch(self.project.repository, card.id).work()
            changes["reviewed"] = Reviewed(first=card.reviewed.first or work, last=work)
        await tx.move(card, event, **changes)


async def _card_for(
    tx: Transaction, card_id: str, action: Action, seen: Card | None = None
) -> Card:
    """The card, if the action is open to it.

    `seen` is the card as the person saw it. Their decision must not apply to a later request.
    """
    card = await tx.card(card_id)
    if seen and (card.dispatch, card.state) != (seen.dispatch, seen.state):
        raise Refused(f"Card {card.id!r} has moved on since you looked.", "Look at it again.")
    require(card, action)
    return card


def _checked_message(text: str) -> str:
    check_text("The message", text)
    if not text.strip():
        raise InvalidInput("The message is empty.", "Say what the agent should know or change.")
    return text
