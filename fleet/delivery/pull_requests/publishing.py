"""Pushes each card to a branch of its own, and opens or updates its request."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from board.cards import Card, Cards, RequestState, Work
from board.errors import Refused
from board.graph import scope_of
from board.store.facts import Pushed
from fleet.delivery.preparing import lacks_edits
from fleet.delivery.pull_requests import issues, linking, reviews
from fleet.delivery.pull_requests.destination import ForcePushDeclined
from fleet.delivery.pull_requests.session import Session, update_record
from fleet.formatting import listed
from fleet.git import request_branch
from fleet.git.delivered import includes
from fleet.git.own_work import landed_work
from fleet.merge import pushed_work
from fleet.merge.build import Change
from fleet.merge.reconcile import mark_delivered, still_stacked
from fleet.merge.rejections import rework_for


class _Waits(Exception):
    """The card cannot be pushed yet, through no one's fault."""


@dataclass
class Publisher:
    session: Session
    board: Cards
    withdrawn: Mapping[str, Pushed]
    # The cards whose requests are up to date, so that a child's may stand on them.
    _published: dict[str, Card] = field(default_factory=dict)
    _on_target: dict[str, bool] = field(default_factory=dict)

    async def publish(self, card: Card) -> None:
        """Bring the card's branch and pull request up to date. Call this for parents first."""
        try:
            await self._publish(card)
        except _Waits as reason:
            self.session.report.waiting[card.id] = str(reason)

    async def _publish(self, card: Card) -> None:
        session = self.session
        _check_ready(card)
        parent = await self._parent_of(card)
        if card.request.state is RequestState.MERGED and (
            parent or not (card := await self._reopen_for_the_rest(card)).request.is_active
        ):
            return
        if why := await lacks_edits(session.parts.project, card):
            raise _Waits(why)
        if not card.request.pushed:
            card = await linking.claim_branch(session, card)
        target = session.branch_of(parent) if parent else session.stack.base.branch
        work = None
        if not await self._is_current(card, parent):
            await self._check_other_parents(card, parent)
            work = await self._build(
                card, _head_of(parent) if parent else await session.target_tip()
            )
        elif card.request.matches != card.landing.commit:
            card = await session.save(card, matches=card.landing.commit)
        # CI picks the checks for a push by the target of that moment. A new target starts none.
        is_moved = await self._retarget(card, target)
        if work:
            card = await self._push(card, work)
        if work or is_moved or card.request.state is RequestState.WANTED:
            card = await self._open_or_update(card, target)
        self._published[card.id] = card
        await self._note_replaced(card)
        await reviews.answer(session, card, session.requests[card.request.number])

    async def _note_replaced(self, card: Card) -> None:
        """Record that its pull request no longer offers an earlier version."""
        if earlier := {
            key: record
            for key, record in self.withdrawn.items()
            if record.serial == card.serial and record.is_offered and not record.is_joint
        }:
            async with self.session.store.write() as tx:
                await pushed_work.update(tx, earlier, is_offered=False)

    async def _parent_of(self, card: Card) -> Card | None:
        """The card on whose request this one's stands. None for the base."""
        unmerged = [
            each
            for each in map(self.board.__getitem__, scope_of(self.board, [card.id]) - {card.id})
            if each.is_stacked and each.request.state is not RequestState.MERGED
        ]
        below = {p for each in unmerged for p in scope_of(self.board, [each.id]) - {each.id}}
        nearest = sorted(each.id for each in unmerged if each.id not in below)
        if len(nearest) > 1:
            raise _Waits(f"it has several parents that are not merged: {listed(nearest)}")
        if nearest and await self.session.forge.pushes_to_a_fork():
            raise _Waits(f"it waits until {nearest[0]} is merged, since its branch is in a fork")
        if nearest and nearest[0] not in self._published:
            raise _Waits(f"it waits for the pull request of {nearest[0]}")
        return self._published[nearest[0]] if nearest else None

    async def _check_other_parents(self, card: Card, parent: Card | None) -> None:
        """Wait if the parent's pull request lacks the work of another, merged parent."""
        if not parent:
            return
        repository, below = self.session.repository, scope_of(self.board, [parent.id])
        for other in (self.board[each] for each in card.spec.after if each not in below):
            work = await landed_work(repository, other)
            if work and not await includes(repository, _head_of(parent), work):
                raise _Waits(
                    f"it waits until {parent.id} is merged, whose request lacks {other.id}"
                )

    async def _reopen_for_the_rest(self, card: Card) -> Card:
        """After a merge, deliver the card if the base has all of it, or want a new request."""
        session = self.session
        tip, change = await session.target_tip(), await self._change_of(card)
        is_there = await includes(session.repository, tip, change.work)
        if is_there:
            await session.stack.base.note_merged(tip)
        async with session.store.write() as tx:
            await mark_delivered(tx, [card] if is_there else [])
            card = await tx.card(card.id)
            return card if is_there else await tx.update(card, request=card.request.wanted_anew())

    async def _is_current(self, card: Card, parent: Card | None) -> bool:
        """Whether its branch needs no push. A newer base needs none: a push drops approvals."""
        session, pushed = self.session, card.request.pushed
        if not (pushed and (tip := (await session.tips()).get(session.branch_of(card)))):
            return False
        if tip != pushed.head:
            raise _Waits("someone has pushed to its branch, which the next sync takes in")
        base = pushed.base
        is_in_place = base == _head_of(parent) if parent else await self._may_stay_on(base, card)
        return is_in_place and await session.is_as_pushed(card)

    async def _may_stay_on(self, base: str, card: Card) -> bool:
        """Not on a merged parent's request, since only a push starts the checks of the base."""
        parents = (self.board[each].request.pushed for each in scope_of(self.board, [card.id]))
        if base in (each.head for each in parents if each):
            return base == await self.session.target_tip()
        return await self._is_on_target(base)

    async def _is_on_target(self, commit: str) -> bool:
        if commit not in self._on_target:
            tip = await self.session.target_tip()
            self._on_target[commit] = await self.session.repository.contains(tip, commit)
        return self._on_target[commit]

    async def _retarget(self, card: Card, target: str) -> bool:
        is_open = card.request.state is RequestState.OPEN
        if not is_open or (request := self.session.requests[card.request.number]).target == target:
            return False
        await self.session.forge.retarget(request, target)
        return True

    async def _push(self, card: Card, work: Work) -> Card:
        try:
            return await self._push_as(card, work, is_shared=card.request.is_shared)
        except ForcePushDeclined:
            return await self._push_as(card, work, is_shared=True)

    async def _push_as(self, card: Card, work: Work, *, is_shared: bool) -> Card:
        session, branch = self.session, self.session.branch_of(card)
        tips = await session.tips()
        if is_shared and branch in tips:
            head = await request_branch.follow_up(session.repository, card.id, work, tips[branch])
            work = Work(work.base, head)
        async with session.store.write() as tx:
            if not await still_stacked(tx, card):
                raise _Waits("it has left the stack")
            await update_record(tx, card, pushing=work)
        await session.push([card], work.head, branch, tips.get(branch))
        tips[branch] = work.head
        pushed = {"pushed": work, "pushing": None, "is_shared": is_shared}
        return await session.save(
            card, "", matches=card.landing.commit, checks_read=time.time(), **pushed
        )

    async def _build(self, card: Card, onto: str) -> Work:
        repository, change = self.session.repository, await self._change_of(card)
        build = await self.session.parts.builder.build(onto, [change], change.work.head)
        if rejection := build.first_rejection:
            raise Refused(
                f"On its own, {(await rework_for(repository, rejection)).reason}.",
                "If it needs another card or a commit of yours, get that merged first.",
            )
        return Work(onto, build.tip)

    async def _change_of(self, card: Card) -> Change:
        (commit,) = await self.session.repository.log("-1", str(card.landing.commit))
        return Change(commit.work, commit.message, commit.identity, card, commit)

    async def _open_or_update(self, card: Card, target: str) -> Card:
        session, is_wanted = self.session, card.request.state is RequestState.WANTED
        request = None if is_wanted else session.requests[card.request.number]
        branch, closes = session.branch_of(card), await issues.issue_of(session, card)
        made = await session.propose([card], branch, target, request, closes)
        if is_wanted:
            return await linking.link(session, card, made, "opened")
        return await session.save(card, "updated")


def _check_ready(card: Card) -> None:
    if card.branch.flags and not card.landing.approved:
        raise _Waits(f"it is flagged ({'; '.join(card.branch.flags)}), and needs your approval")
    if card.request.is_joint:
        raise _Waits("it is in the request that plain `fleet pr` opened")


def _head_of(card: Card) -> str:
    assert card.request.pushed
    return card.request.pushed.head
