"""The changes that a person can make to a board's cards.

Those that take several cards are in `many_cards.py`, and one card is their special case.
Operations that need the runner live in the modules beside this one, since it is slow to import.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from board.actions import Action, require
from board.cards import Attachment, Card, Need, Spec, State, Work
from board.errors import Refused
from board.events import (
    CardAnswered,
    CardDrafted,
    CardPaused,
    CardPausing,
    CardResumed,
    Event,
    FeedbackKind,
)
from board.schedules import Schedule
from board.store import Transaction
from board.templates import Template
from fleet.api import deciding, links
from fleet.api.bases import check_bases, check_edit, pin_base
from fleet.api.choosing import Group, check_version
from fleet.api.many_cards import ManyCards, checked_message
from fleet.api.task_changes import tell_of_edit
from fleet.api.templates import add_each
from fleet.views import CardView
from fleet.views.groups import GroupView, groups_of

if TYPE_CHECKING:
    from board.plans.matching import PlanChanges
    from fleet.api.delivering import Delivery, Synced
    from fleet.api.planning import Proposal
    from fleet.api.status import Status
    from fleet.api.taking_back import Affected
    from fleet.reports.run_report import RunReport
    from fleet.runner.live_run import LiveRun


class Fleet(ManyCards):
    async def add(self, spec: Spec, card_id: str | None = None, *, draft: bool = False) -> Card:
        self.check_names(spec.model, spec.agent)
        async with self.store.write() as tx:
            await pin_base(self.project, tx)
            card = await tx.add(await links.separated(tx, spec, self.folder), card_id, draft=draft)
            await check_bases(self.project, tx, [card])
            (card,) = await links.follow(self.project, tx, [card])
            return card

    async def add_each(
        self, spec: Spec, each: str | Sequence[str], *, pilot: int = 1, draft: bool = False
    ) -> list[Card]:
        """Add a card for each tracked path that a glob covers, or for each item of a list.

        The item replaces `{item}`. Returns the cards that were missing, pilots first.
        """
        return await add_each(self, Template(spec, each, pilot, draft=draft))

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

    async def groups(self) -> dict[str, GroupView]:
        """Each group with its progress, by its name in lower case."""
        return groups_of((await self.cards()).values())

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

    async def deliver(self, ids: Sequence[str] | Group = (), *, sandbox: bool = True) -> "Delivery":
        """Move these cards with their ancestors, or all that may go, to their bases."""
        from fleet.api import delivering

        return await delivering.deliver(self, self.with_sandbox(sandbox).config(), ids)

    async def pr(self, ids: Sequence[str] | Group = (), *, unfinished: bool = False) -> "Delivery":
        """Push the cards that may go, and open one pull request for each base.

        `ids` adds only these cards and their ancestors to it. A group gets a request of its own.
        With `unfinished`, push the branches of unfinished cards too.
        """
        from fleet.api import delivering

        return await delivering.pull_request(self, ids, unfinished=unfinished)

    async def pr_each(
        self, ids: Sequence[str] | Group = (), *, unfinished: bool = False
    ) -> "Synced":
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
            if changes.keys() & {"after", "after_elsewhere"}:
                spec = replace(before.spec, **{"after_elsewhere": (), **changes})
                card = await tx.edit(before, await links.separated(tx, spec, self.folder))
                (card,) = await links.follow(self.project, tx, [card])
            else:
                card = await tx.edit(before, replace(before.spec, **changes))
            if changes.keys() & {"base", "after"}:
                await check_edit(self.project, tx, before, card)
            card = await tell_of_edit(tx, before, card)
            if draft and card.state is not State.DRAFT:
                card = await tx.move(card, CardDrafted)
            return card if new_id is None or new_id == card.id else await tx.rename(card, new_id)

    async def as_seen(self, card_id: str, version: str, shown: Work | None = None) -> CardView:
        """The card, unless it has moved on since a person saw that `Card.version` of it."""
        check_version((view := await self.card(card_id)).card, version)
        return replace(view, shown=shown)

    async def prioritise(self, card_id: str, by: int) -> Card:
        async with self.store.write() as tx:
            card = await _card_for(tx, card_id, Action.EDIT)
            return await tx.edit(card, replace(card.spec, priority=card.spec.priority + by))

    async def approve_alike(
        self, group: str, *, seen: Sequence[CardView] | None = None
    ) -> list[Card]:
        """Approve the group's cards whose diffs have its approved pilot's shape. Returns them."""
        from fleet.api.alike import approve_alike

        return await approve_alike(self, group, seen)

    async def reject(self, card_id: str, message: str) -> Card:
        return (await self.reject_all([card_id], message))[0]

    async def undo(self, card_id: str) -> Card:
        return (await self.undo_all([card_id]))[0]

    async def remove(self, card_id: str) -> Card:
        return (await self.remove_all([card_id]))[0]

    async def cancel(self, card_id: str) -> Card:
        return (await self.cancel_all([card_id]))[0]

    async def retry(self, card_id: str) -> Card:
        return (await self.retry_all([card_id]))[0]

    async def say(self, card_id: str, text: str) -> Card:
        return (await self.say_to_all([card_id], text))[0]

    async def affected_by(self, card_id: str) -> "list[Affected]":
        return await self.affected_by_all([card_id])

    async def answer(self, card_id: str, text: str, *, seen: Card | None = None) -> Card:
        """Answer the agent's question. Returns the card as it was before."""
        async with self.store.write() as tx:
            card = await _card_for(tx, card_id, Action.ANSWER, seen)
            await tx.move(card, CardAnswered)
            await tx.add_feedback(
                card,
                FeedbackKind.RESULT,
                f"A person answers: {checked_message(text)}",
                person=True,
            )
            return card

    async def decide(
        self, text: str, *, group: str | None = None, from_now: bool = False
    ) -> deciding.Decision:
        """Bind the board's cards, or one group's. Landed ones reopen, unless it is `from_now`."""
        decision = await deciding.decide(self, deciding.proposed(text, group, from_now=from_now))
        await deciding.rebuild(self)
        return decision

    async def decisions(self) -> list[deciding.Decision]:
        """Those that hold, oldest first."""
        return await deciding.decisions(self)

    async def drop_decision(self, decision_id: str) -> deciding.Decision:
        return await deciding.drop(self, decision_id)

    async def ask(self, card_id: str, text: str) -> str:
        """The answer of the card's agent, from its conversation so far. Nothing changes."""
        from fleet.api.asking import ask

        card = await self.store.card(card_id)
        require(card, Action.ASK)
        return await ask(self, card, checked_message(text))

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


async def _card_for(
    tx: Transaction, card_id: str, action: Action, seen: Card | None = None
) -> Card:
    """The card, if the action is open to it.

    `seen` is the card as the person saw it. Their decision must not apply to a later request.
    """
    card = await tx.card(card_id)
    if seen:
        check_version(card, seen.version)
    require(card, action)
    return card
