"""The changes that a person can make to a board's cards.

Operations that need the runner live in the modules beside this one, since it is slow to import.
"""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from board.actions import Action, require
from board.cards import Attachment, Card, Need, Spec, State, Work, check_text
from board.errors import InvalidInput, Refused
from board.events import (
    CardAnswered,
    CardCancelled,
    CardDrafted,
    CardPaused,
    CardPausing,
    CardRestored,
    CardResumed,
    CardRetried,
    CardWithdrawn,
    Event,
    Feedback,
    FeedbackKind,
)
from board.schedules import Schedule
from board.store import Transaction
from fleet.api.bases import check_bases, check_edit, pin_base
from fleet.api.open_board import OpenBoard
from fleet.api.retracting import retract
from fleet.api.seen import require_same, take_seen
from fleet.api.task_changes import tell_of_edit
from fleet.git.card_branch import CardBranch
from fleet.merge.pushed_work import REJECTED
from fleet.user_worktree import UserWorktree
from fleet.views import CardView

if TYPE_CHECKING:
    from board.plans.matching import PlanChanges
    from fleet.api.delivering import Delivery, Synced
    from fleet.api.planning import Proposal
    from fleet.api.status import Status
    from fleet.api.taking_back import Affected
    from fleet.reports.run_report import RunReport
    from fleet.runner.live_run import LiveRun


class Fleet(OpenBoard):
    async def add(self, spec: Spec, card_id: str | None = None, *, draft: bool = False) -> Card:
        self.check_names(spec.model, spec.agent)
        async with self.store.write() as tx:
            await pin_base(self.project, tx)
            card = await tx.add(spec, card_id, draft=draft)
            await check_bases(self.project, tx, [card])
            return card

    def attachment(self, name: str, content: bytes) -> Attachment:
        """Store an image, a PDF or a text file, for a `Spec`'s `attachments`."""
        from fleet.api import attaching

        return attaching.keep(self.project, name, content)

    async def add_plan(self, path: str | Path, *, dry_run: bool = False) -> "PlanChanges":
        """Add or update the cards of a plan or a backlog, all or none."""
        from fleet.api.importing import import_plan

        return await import_plan(self, Path(path), dry_run=dry_run)

    async def add_comments(self, *, dry_run: bool = False) -> "PlanChanges":
        """Add a card for each comment on the base that asks for one."""
        from fleet.api.code_comments import import_comments

        return await import_comments(self, dry_run=dry_run)

    async def schedules(self) -> list[Schedule]:
        return await self.store.schedules()

    async def remove_schedule(self, schedule_id: str) -> bool:
        """Stop a card from recurring. Returns whether it did recur. Its dated cards stay."""
        async with self.store.write() as tx:
            return await tx.remove_schedule(schedule_id)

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
        """Run these cards and their ancestors, or all.

        To end it early, cancel it or call `stop`. Nothing is lost.
        """
        from fleet.api import running
        from fleet.runner.run import RunOptions

        config = running.adjusted(self.with_sandbox(sandbox).config(), jobs)
        return await running.run(self, config, on_event, RunOptions(ids, allow_failing_base, watch))

    async def status(self) -> "Status":
        """Whether a run is going, what needs a person, and what may be delivered."""
        from fleet.api.status import status

        return await status(self)

    async def stop(self) -> "LiveRun | None":
        """End the run on this board, in whatever process, and wait for it. None if there is none.

        The `run` call of that process returns a report whose `interrupted` is true.
        """
        from fleet.runner import live_run

        return await live_run.stop(self.project, self.store)

    async def deliver(self, ids: Sequence[str] = (), *, sandbox: bool = True) -> "Delivery":
        """Move these cards with their ancestors, or all that may go, to their bases."""
        from fleet.api import delivering

        return await delivering.deliver(self, self.with_sandbox(sandbox).config(), ids)

    async def pr(self, *, unfinished: bool = False) -> "Delivery":
        """Push the cards that may go, and open one pull request for each base.

        With `unfinished`, push the branches of unfinished cards too.
        """
        from fleet.api import delivering

        return await delivering.pull_request(self, unfinished=unfinished)

    async def pr_each(self, ids: Sequence[str] = (), *, unfinished: bool = False) -> "Synced":
        """Give these cards and their ancestors, or all that have landed, a pull request each."""
        from fleet.api import delivering

        return await delivering.sync(self, ids, unfinished=unfinished)

    async def sync(self) -> "Synced":
        """Read the forge's merges, comments, checks and issues, and update the pull requests."""
        from fleet.api import delivering

        return await delivering.sync(self)

    async def plan(
        self, goal: str, *, ask: Callable[[str], Awaitable[str]] | None = None
    ) -> "Proposal":
        """Have an agent propose drafts. `ask` gets each of its questions and returns the answer."""
        from fleet.api import planning

        return await planning.plan(self, self.config(), goal, lambda _: None, ask=ask)

    async def diff(self, card_id: str) -> str:
        """The card's changes as git prints them. The next `approve` of it is of this diff."""
        from fleet.api import work

        return await work.diff(self, await work.look_at(self, card_id))

    async def open_worktree(self, card_id: str) -> Path:
        """A worktree with the card's work, in which a person can run its tests and edit it."""
        from fleet.api.work import open_worktree

        return await open_worktree(self, card_id)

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
            if changes.keys() & {"base", "after"}:
                await check_edit(self.project, tx, before, card)
            await tell_of_edit(tx, before, card)
            if draft and card.state is not State.DRAFT:
                card = await tx.move(card, CardDrafted)
            return card if new_id is None or new_id == card.id else await tx.rename(card, new_id)

    async def as_seen(self, card_id: str, version: str, shown: Work | None = None) -> CardView:
        """The card, unless it has moved on since a person saw that `Card.version` of it."""
        _check_version((view := await self.card(card_id)).card, version)
        return replace(view, shown=shown)

    async def work_as_shown(self, card: Card, shown: Work | None) -> Work | None:
        """The card's finished work. Raises if that is no longer what a person was shown."""
        from fleet.api.work import work_of

        if not card.has_work_to_review:
            return None
        work = await work_of(self, card)
        if shown:
            await require_same(self.project.repository, card, shown, work)
        return work

    async def prioritise(self, card_id: str, by: int) -> Card:
        async with self.store.write() as tx:
            card = await _card_for(tx, card_id, Action.EDIT)
            return await tx.edit(card, replace(card.spec, priority=card.spec.priority + by))

    async def check_removable(self, card_id: str) -> None:
        """Raise what `remove` would, so that nobody is asked to confirm it in vain."""
        async with self.store.write() as tx:
            await tx.check_unneeded(await _card_for(tx, card_id, Action.REMOVE))

    async def remove(self, card_id: str) -> Card:
        """Take the card off the board, and off its stack. Returns it as it was before."""
        from fleet.merge.withdraw import withdraw

        await self._notice_delivery(card_id)
        async with self.store.write() as tx:
            card = await _card_for(tx, card_id, Action.REMOVE)
            await tx.check_unneeded(card)
            if card.is_stacked:
                await withdraw(tx, self.project.repository, card, "it was removed")
            await tx.remove(card)
        await CardBranch(self.project.repository, card.id).archive()
        await self.rebuild_without(card)
        return card

    async def undo(self, card_id: str, *, seen: Card | None = None) -> Card:
        """Take a landed card back, and return it: it is now cancelled, and keeps its work.

        For a delivered card, add a card that reverts it, and return that one.
        """
        from fleet.api.taking_back import add_revert
        from fleet.merge import decisions

        await self._notice_delivery(card_id)
        async with self.store.write() as tx:
            card = await _card_for(tx, card_id, Action.UNDO, seen)
            if card.landing.delivered:
                review = self.read_config().reviews_before
                return await add_revert(tx, self.project.repository, card, review=review)
            undone = await decisions.take_back(tx, self.project.repository, card, "it was undone")
        await self.rebuild_without(card)
        return undone

    async def rebuild_without(self, card: Card) -> None:
        """Take the card out of its stack's branch and its pull request. `card` is as it was."""
        if card.is_stacked:
            from fleet.api.taking_back import rebuild

            await rebuild(self)
        await retract(self)

    async def affected_by(self, card_id: str) -> "list[Affected]":
        """The other cards that would move if this one were undone, rejected or removed."""
        await self._notice_delivery(card_id)
        if (card := await self.store.card(card_id)).state is not State.DONE:
            return []
        from fleet.api.taking_back import affected_by

        return await affected_by(self, card)

    async def cancel(self, card_id: str) -> Card:
        """Stop the card and keep its work. Cancelling it a second time does nothing."""
        async with self.store.write() as tx:
            card = await tx.card(card_id)
            if card.state is State.CANCELLED:
                return card
            require(card, Action.CANCEL)
            card = await tx.move(card, CardCancelled)
        await retract(self)
        return card

    async def retry(self, card_id: str) -> Card:
        """Queue the card again, on the work that it had and with its limits reset.

        A card that was undone needs no agent, unless it has been told something since.
        """
        async with self.store.write() as tx:
            card = await _card_for(tx, card_id, Action.RETRY)
            card = await tx.move(card, CardRetried, progress=card.progress.retried())
            left, told = await tx.latest(CardWithdrawn, card.id), await tx.latest(Feedback, card.id)
            if (
                card.landing.withdrawn
                and card.branch.started
                and left
                and not (told and told.id > left.id)
            ):
                return await tx.move(card, CardRestored)
            return card

    async def approve(
        self, card_ids: Sequence[str], *, seen: Card | None = None, shown: Work | None = None
    ) -> list[Card]:
        """Approve all of the cards or none. Returns them as they were before.

        Work is refused if it is no longer the diff that was `shown`, or else that `diff` gave.
        """
        from fleet.merge import decisions
        from fleet.merge.withdraw import withdraw

        async with self.store.write() as tx:
            asked = [await self._to_approve(await tx.card(each), seen) for each in card_ids]
            cards = list({card.id: card for card in asked}.values())
            for card in cards:
                saw = await take_seen(tx, card, shown)
                await decisions.approve(tx, card, await self.work_as_shown(card, saw))
            # Edits from `fleet open` are part of what was approved, so the card lands again.
            # The run or the delivery that lands it first rebuilds the stack.
            for card_id in [card.id for card in cards if card.is_stacked]:
                card = await tx.card(card_id)
                if card.is_stacked and await UserWorktree.of(self.project, card).edits():
                    why = "it lands again, with your edits"
                    await withdraw(tx, self.project.repository, card, why)
        return cards

    async def approve_proven(self) -> list[Card]:
        """Approve the landed cards that are proven, and have no finding or flag. Returns them."""
        from fleet.git.own_work import landed_work

        approved = []
        for card in [view.card for view in (await self.cards()).values() if view.is_proven]:
            # The evidence does not speak for a person's edits, which an approval would take in.
            if not await UserWorktree.of(self.project, card).edits():
                with suppress(Refused):  # it has changed since it was read
                    graded = await landed_work(self.project.repository, card)
                    approved += await self.approve([card.id], seen=card, shown=graded)
        return approved

    async def reject(
        self,
        card_id: str,
        message: str,
        *,
        seen: Card | None = None,
        shown: Work | None = None,
        rebuild: bool = True,
    ) -> Card:
        """Reject a draft, a request, or finished or landed work. Returns the card as it was.

        Rebuilding a stack can take long. With `rebuild` false, call `rebuild_without` for that.
        """
        from fleet.gates.rework import Rework
        from fleet.merge import decisions

        check_text("The message", message)
        await self._notice_delivery(card_id)
        async with self.store.write() as tx:
            card = await _card_for(tx, card_id, Action.REJECT, seen)
            if card.has_work_to_review:
                text = (
                    f"A person reviewed your work, and wants changes: {_checked_message(message)}"
                )
                saw = await take_seen(tx, card, shown) or await self.work_as_shown(card, None)
                person = decisions.Person(saw)
                rework = Rework(REJECTED, text)
                await decisions.send_back(tx, self.project.repository, card, rework, person)
            else:
                await decisions.refuse(tx, card, message)
        if rebuild:
            await self.rebuild_without(card)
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

    async def ask(self, card_id: str, text: str) -> str:
        """The answer of the card's agent, from its conversation so far. Nothing changes."""
        from fleet.api.asking import ask

        card = await self.store.card(card_id)
        require(card, Action.ASK)
        return await ask(self, card, _checked_message(text))

    async def pause(self, card_id: str) -> Card:
        """Keep the card from starting, or stop its agent once the turn under way has ended.

        This does not wait for that turn. Pausing a card a second time does nothing.
        """
        async with self.store.write() as tx:
            card = await tx.card(card_id)
            if card.is_paused:
                return card
            require(card, Action.PAUSE)
            event = CardPausing if card.state is State.RUNNING else CardPaused
            return await tx.move(card, event, need=Need.RESUME)

    async def resume(self, card_id: str) -> Card:
        """Let a paused card go on, with its conversation and its work."""
        async with self.store.write() as tx:
            return await tx.move(await _card_for(tx, card_id, Action.RESUME), CardResumed)

    async def _to_approve(self, card: Card, seen: Card | None) -> Card:
        """The card, if it can be approved. An earlier approval does not cover edits made since."""
        if seen:
            _check_version(card, seen.version)
        if card.is_stacked and await UserWorktree.of(self.project, card).edits():
            card = replace(card, landing=replace(card.landing, approved=False))
        require(card, Action.APPROVE)
        return card

    async def _notice_delivery(self, card_id: str) -> None:
        """Mark the card as delivered if a person has merged it with git."""
        if (card := await self.store.card(card_id)).is_stacked:
            from fleet.api.taking_back import notice_delivery

            await notice_delivery(self, card)


async def _card_for(
    tx: Transaction, card_id: str, action: Action, seen: Card | None = None
) -> Card:
    """The card, if the action is open to it.

    `seen` is the card as the person saw it. Their decision must not apply to a later request.
    """
    card = await tx.card(card_id)
    if seen:
        _check_version(card, seen.version)
    require(card, action)
    return card


def _check_version(card: Card, version: str) -> None:
    if card.version != version:
        raise Refused(f"Card {card.id!r} has moved on since you looked.", "Look at it again.")


def _checked_message(text: str) -> str:
    check_text("The message", text)
    if not text.strip():
        raise InvalidInput("The message is empty.", "Say what the agent should know or change.")
    return text
