"""An open board, and the changes that a person makes to its cards.

What needs the engine lives in the modules beside this one, since the engine is slow to load.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from board.cards import IN_FLIGHT, Card, CardChanges, Need, Reviewed, Spec, State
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
            before = await tx.card(card_id)
            if changes.keys() & {"model", "agent"}:
                self.check_names(
                    *(changes.get(k, getattr(before.spec, k)) for k in ("model", "agent"))
                )
            _refuse_in_flight(before, "edited")
            if before.state is State.DONE:
                raise Refused(f"Card {before.id!r} has landed.", "Add a new card for further work.")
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
            card = await tx.card(card_id)
            return await tx.edit(card, replace(card.spec, priority=card.spec.priority + by))

    async def remove(self, card_id: str) -> Card:
        async with self.store.write() as tx:
            card = await tx.card(card_id)
            _refuse_in_flight(card, "removed")
            await tx.remove(card)
        await CardBranch(self.project.repository, card.id).archive()
        return card

    async def cancel(self, card_id: str) -> Card:
        async with self.store.write() as tx:
            return await tx.move(await tx.card(card_id), CardCancelled)

    async def retry(self, card_id: str) -> Card:
        """Queue the card again on the work that it had, with its limits started anew."""
        async with self.store.write() as tx:
            card = await tx.card(card_id)
            return await tx.move(card, CardRetried, progress=card.progress.retried())

    async def approve(self, card_ids: Sequence[str], *, seen: Card | None = None) -> list[Card]:
        """All or none. Returns the cards as they were, which says what was approved."""
        async with self.store.write() as tx:
            cards = {
                card.id: card for card in [await _as_seen(tx, each, seen) for each in card_ids]
            }
            for card in cards.values():
                if card.need is Need.ANSWER:
                    raise Refused(
                        f"Card {card.id!r} asks a question: {card.reason}",
                        f"Reply with `fleet answer {card.id} TEXT`.",
                    )
                await self._settle(tx, card, CardApproved)
                if card.need is Need.PERMISSION:
                    await tx.add_feedback(card, FeedbackKind.GRANT, f"{APPROVED}{card.reason}")
                elif card.need is Need.SETUP:
                    await tx.add_feedback(
                        card, FeedbackKind.RESULT, "Not finished yet: setup had to run first."
                    )
            return list(cards.values())

    async def reject(self, card_id: str, message: str, *, seen: Card | None = None) -> Card:
        """Returns the card as it was."""
        async with self.store.write() as tx:
            card = await _as_seen(tx, card_id, seen)
            await self._settle(tx, card, CardRejected)
            if card.state is State.REVIEW:
                told = f"A person reviewed your work, and wants changes: {_words(message)}"
            else:
                told = f"A person said no. {message}".strip()
            await tx.add_feedback(
                card, FeedbackKind.RESULT, told, person=True, setback=card.state is State.REVIEW
            )
            return card

    async def answer(self, card_id: str, text: str, *, seen: Card | None = None) -> Card:
        """Returns the card as it was."""
        async with self.store.write() as tx:
            card = await _as_seen(tx, card_id, seen)
            if card.need in (Need.PERMISSION, Need.SETUP):
                raise Refused(
                    f"Card {card.id!r} needs a permission, not an answer: {card.reason}",
                    f"Settle it with `fleet approve {card.id}` or `fleet reject {card.id}`.",
                )
            await tx.move(card, CardAnswered)
            await tx.add_feedback(
                card, FeedbackKind.RESULT, f"A person answers: {_words(text)}", person=True
            )
            return card

    async def say(self, card_id: str, text: str) -> Card:
        """Steer the card's agent. It hears this with its next result."""
        async with self.store.write() as tx:
            card = await tx.card(card_id)
            if card.state in (State.REVIEW, State.MERGING, State.DONE):
                held = card.state is State.REVIEW
                raise Refused(
                    f"The agent of card {card.id!r} has finished, and would not hear this.",
                    f"Send it back with `fleet reject {card.id} -m TEXT`."
                    if held
                    else "Add a new card.",
                )
            await tx.add_feedback(
                card, FeedbackKind.REMARK, f"A person says: {_words(text)}", person=True
            )
            return card

    async def _settle(self, tx: Transaction, card: Card, event: type[CardMoved]) -> None:
        changes: CardChanges = {}
        if card.need is Need.SETUP:
            changes["setup"] = replace(card.setup, allowed=event is CardApproved)
        if card.state is State.REVIEW:
            changes["conflict"] = replace(card.conflict, tree=None)
            work = await CardBranch(self.project.repository, card.id).work()
            changes["reviewed"] = Reviewed(first=card.reviewed.first or work, last=work)
        await tx.move(card, event, **changes)


async def _as_seen(tx: Transaction, card_id: str, seen: Card | None) -> Card:
    """A person who was shown one request must not settle the card's next one."""
    card = await tx.card(card_id)
    if seen and (card.dispatch, card.state) != (seen.dispatch, seen.state):
        raise Refused(f"Card {card.id!r} has moved on since you looked.", "Look at it again.")
    return card


def _refuse_in_flight(card: Card, verb: str) -> None:
    if card.state in IN_FLIGHT:
        raise Refused(
            f"Card {card.id!r} is {card.state}, so it cannot be {verb}.",
            f"Stop it first with `fleet cancel {card.id}`. `fleet retry` goes on from its work.",
        )


def _words(text: str) -> str:
    if not text.strip():
        raise InvalidInput("The message is empty.", "Say what the agent should know or change.")
    return text
