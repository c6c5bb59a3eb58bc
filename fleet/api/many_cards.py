"""The actions that take any number of cards.

Each changes all of its cards or none, in one transaction, and then rebuilds the stacks once. Moving
one card can move its children, so each card is read again when its turn comes.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from board.actions import Action, require
from board.cards import Card, State, Work, check_text
from board.errors import InvalidInput, Refused
from board.events import (
    CardCancelled,
    CardRestored,
    CardRetried,
    CardWithdrawn,
    Feedback,
    FeedbackKind,
)
from board.graph import parents_first
from board.store import Transaction
from board.store.reader import Reader
from fleet.api.choosing import Which, choose, look_up
from fleet.api.open_board import OpenBoard
from fleet.api.retracting import retract
from fleet.api.seen import follow_rebuilds, require_same, take_seen
from fleet.git.card_branch import CardBranch, archive
from fleet.merge.pushed_work import REJECTED
from fleet.user_worktree import UserWorktree
from fleet.views import CardView

if TYPE_CHECKING:
    from fleet.api.taking_back import Affected


class ManyCards(OpenBoard):
    async def look_up(self, which: Which, action: Action) -> list[Card]:
        """The cards that the action would be for, as far as they exist."""
        return await look_up(self.store, which, action)

    async def approve(self, card_ids: Which) -> list[Card]:
        """Approve drafts, requests or work. Returns the cards as they were before.

        Work is refused if it is no longer the diff that was shown, or else that `diff` gave.
        """
        from fleet.merge import decisions
        from fleet.merge.withdraw import withdraw_all

        works: dict[str, Work | None] = {}
        edited: list[str] = []

        async def check(card: Card, shown: Work | None) -> None:
            if card.is_stacked and await UserWorktree.of(self.project, card).edits():
                edited.append(card.id)  # an earlier approval does not cover them
            else:
                require(card, Action.APPROVE)
            works[card.id] = await self.work_as_shown(
                card, await take_seen(tx, card, shown), landed.get(card.id)
            )

        async with self.store.write() as tx:
            landed = await self._landed_works(tx, card_ids, Action.APPROVE)
            cards = await choose(tx, card_ids, Action.APPROVE, check)
            # A parent's approval may send back a child that started early on its older work.
            for card in _children_first(cards):
                await decisions.approve(tx, await tx.card(card.id), works[card.id])
            # Edits from `fleet open` are part of what was approved, so the card lands again.
            # The run or the delivery that lands it first rebuilds the stack.
            again = [await tx.card(card_id) for card_id in edited]
            await withdraw_all(
                tx, self.project.repository, again, "it lands again, with your edits"
            )
        return cards

    async def approve_proven(
        self, group: str | None = None, *, seen: Sequence[CardView] | None = None
    ) -> list[Card]:
        """Approve the landed cards that are proven, and have no finding or flag. Returns them.

        With `seen`, it takes only such cards among those.
        """
        from fleet.git.own_work import landed_works

        approved = []
        among = (await self.cards(group)).values() if seen is None else seen
        proven = [view for view in among if view.is_proven]
        graded = await landed_works(self.project.repository, [view.card for view in proven])
        for view in proven:
            # The evidence does not speak for a person's edits, which an approval would take in.
            if not await UserWorktree.of(self.project, view.card).edits():
                with suppress(Refused):  # it has changed since it was read
                    approved += await self.approve([replace(view, shown=graded[view.id])])
        return approved

    async def reject_all(self, which: Which, message: str, *, rebuild: bool = True) -> list[Card]:
        """Reject drafts, requests, or finished or landed work. Returns the cards as they were.

        Rebuilding a stack can take long. With `rebuild` false, call `rebuild_without` for that.
        """
        from fleet.gates.rework import Rework
        from fleet.merge import decisions
        from fleet.merge.reopening import reopen

        by: dict[str, decisions.Person] = {}

        async def check(card: Card, shown: Work | None) -> None:
            require(card, Action.REJECT)
            if card.has_work_to_review:
                saw = await take_seen(tx, card, shown)
                saw = saw or await self.work_as_shown(card, None, landed.get(card.id))
                by[card.id] = decisions.Person(saw)

        check_text("The message", message)
        await self._notice_delivery(which, Action.REJECT)
        async with self.store.write() as tx:
            landed = await self._landed_works(tx, which, Action.REJECT)
            cards = await choose(tx, which, Action.REJECT, check)
            for card in cards:
                if card.id not in by:
                    await decisions.refuse(tx, await tx.card(card.id), message)
            if by:
                text = f"A person reviewed your work, and wants changes: {checked_message(message)}"
                await reopen(tx, self.project.repository, by, Rework(REJECTED, text), message)
        if rebuild:
            await self.rebuild_without(*cards)
        return cards

    async def undo_all(self, which: Which) -> list[Card]:
        """Take landed cards back, and return them: they are now cancelled, and keep their work.

        For a delivered card, add a card that reverts it, and return that one in its place.
        """
        from fleet.api.taking_back import add_revert, check_not_reverted
        from fleet.merge.decisions import take_back
        from fleet.merge.withdraw import withdraw_all

        async def check(card: Card, _: Work | None) -> None:
            require(card, Action.UNDO)
            await check_not_reverted(tx, card)

        repository, why, results = self.project.repository, "it was undone", {}
        await self._notice_delivery(which, Action.UNDO)
        async with self.store.write() as tx:
            cards = await choose(tx, which, Action.UNDO, check)
            delivered = _children_first([card for card in cards if card.landing.delivered])
            review = bool(delivered) and self.read_config().reviews_before
            for card in delivered:
                results[card.id] = await add_revert(tx, repository, card, review=review)
            stacked = [card for card in cards if card.is_stacked]
            await withdraw_all(tx, repository, stacked, why)
            for card in stacked:
                results[card.id] = await take_back(tx, repository, await tx.card(card.id), why)
        if stacked:
            await self.rebuild_without(*stacked)
        return [results[card.id] for card in cards]

    async def check_removable(self, which: Which) -> None:
        """Raise what `remove_all` would, so that nobody is asked to confirm it in vain."""
        await _removable(self.store, which)

    async def remove_all(self, which: Which) -> list[Card]:
        """Take the cards off the board, and off their stacks. Returns them as they were before."""
        from fleet.merge.withdraw import withdraw_all

        repository = self.project.repository
        await self._notice_delivery(which, Action.REMOVE)
        async with self.store.write() as tx:
            cards = await _removable(tx, which)
            await withdraw_all(tx, repository, [c for c in cards if c.is_stacked], "it was removed")
            for card in _children_first(cards):
                await tx.remove(card)
        await archive(repository, [CardBranch(repository, card.id) for card in cards])
        await self.rebuild_without(*cards)
        return cards

    async def cancel_all(self, which: Which) -> list[Card]:
        """Stop the cards and keep their work. Cancelling one a second time does nothing."""

        async def check(card: Card, _: Work | None) -> None:
            if card.state is not State.CANCELLED:
                require(card, Action.CANCEL)

        async with self.store.write() as tx:
            cards = [
                card
                if card.state is State.CANCELLED
                else await tx.move(await tx.card(card.id), CardCancelled)
                for card in await choose(tx, which, Action.CANCEL, check)
            ]
        await retract(self)
        return cards

    async def retry_all(self, which: Which) -> list[Card]:
        """Queue the cards again, on the work that they had and with their limits reset.

        A card that was undone needs no agent, unless it has been told something since.
        """
        async with self.store.write() as tx:
            cards = await choose(tx, which, Action.RETRY)
            return [await _retry(tx, await tx.card(card.id)) for card in cards]

    async def say_to_all(self, which: Which, text: str) -> list[Card]:
        """Steer the cards' agents. Each hears this with its next result."""
        async with self.store.write() as tx:
            cards = await choose(tx, which, Action.SAY)
            said = f"A person says: {checked_message(text)}"
            for card in cards:
                await tx.add_feedback(card, FeedbackKind.REMARK, said, person=True)
            return cards

    async def affected_by_all(self, which: Which, action: Action = Action.UNDO) -> "list[Affected]":
        """The other cards that would move if these were undone, rejected or removed."""

        async def any_card(*_: object) -> None:
            """A card that has not landed affects no other."""

        await self._notice_delivery(which, action)
        cards = [
            c for c in await choose(self.store, which, action, any_card) if c.state is State.DONE
        ]
        if not cards:
            return []
        from fleet.api.taking_back import affected_by

        return await affected_by(self, cards)

    async def rebuild_without(self, *cards: Card) -> None:
        """Take cards out of their stacks' branches and pull requests. Give them as they were.

        If the runner's lock is in use, its holder rebuilds the branches.
        """
        if any(card.is_stacked for card in cards):
            await self.rebuild_stacks(self.config())
        await retract(self)

    async def work_as_shown(
        self, card: Card, shown: Work | None, landed: Work | None = None
    ) -> Work | None:
        """The card's finished work. Raises if that is no longer what a person was shown.

        `landed` is its `landed_work`, if the caller has that.
        """
        from fleet.api.work import work_of

        if not card.has_work_to_review:
            return None
        opened = UserWorktree.of(self.project, card)
        work = await (opened.preview(landed) if landed else work_of(self, card))
        if shown:
            await require_same(self.project.repository, card, shown, work)
        return work

    async def _landed_works(
        self, tx: Transaction, which: Which, action: Action
    ) -> dict[str, Work | None]:
        from fleet.git.own_work import landed_works

        stacked = [card for card in await look_up(tx, which, action) if card.is_stacked]
        works = await landed_works(self.project.repository, stacked)
        await follow_rebuilds(tx, self.project.repository, {c.serial: works[c.id] for c in stacked})
        return works

    async def _notice_delivery(self, which: Which, action: Action) -> None:
        """Mark cards as delivered if a person has merged them with git."""
        if stacked := [c for c in await self.look_up(which, action) if c.is_stacked]:
            from fleet.api.taking_back import notice_delivery

            await notice_delivery(self, stacked)


def checked_message(text: str) -> str:
    check_text("The message", text)
    if not text.strip():
        raise InvalidInput("The message is empty.", "Say what the agent should know or change.")
    return text


async def _removable(board: Reader, which: Which) -> list[Card]:
    going = {card.id for card in await look_up(board, which, Action.REMOVE)}

    async def check(card: Card, _: Work | None) -> None:
        require(card, Action.REMOVE)
        if children := [each for each in await board.children(card) if each not in going]:
            raise Refused(
                f"Card {card.id!r} is needed by {', '.join(children)}.",
                "Remove those too, or change their parents with `fleet edit ID --after …`.",
            )

    return await choose(board, which, Action.REMOVE, check)


async def _retry(tx: Transaction, card: Card) -> Card:
    card = await tx.move(card, CardRetried, progress=card.progress.retried())
    if not (card.landing.withdrawn and card.branch.started):
        return card
    left, told = await tx.latest(CardWithdrawn, card.id), await tx.latest(Feedback, card.id)
    needs_agent = not left or (told and told.id > left.id)
    return card if needs_agent else await tx.move(card, CardRestored)


def _children_first(cards: Sequence[Card]) -> list[Card]:
    return parents_first({card.id: card for card in cards})[::-1]
