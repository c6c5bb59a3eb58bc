"""The merge queue: the only path by which a card gets onto a stack.

The waiting cards are built on the stack's tip as one batch. Those that pass land. A card that
conflicts or fails the checks is handed back to its agent, and the rest go into the next batch.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from board.cards import Card, Cards, Landing, State, missing_parents
from board.concurrency import alongside, uninterruptible
from board.events import CardFailed, CardHeld, CardLanded
from board.ordering import mergeable
from board.steering import unheard
from board.store import Store, Transaction
from board.store.card_cache import CardCache
from fleet.config.schema import Config
from fleet.gates.rework import Rework
from fleet.git.base import BaseMissing
from fleet.git.card_branch import CardBranch, archive
from fleet.git.command import GitError
from fleet.git.own_work import keep
from fleet.merge.build import Builder, Change, Placed, Rejection
from fleet.merge.candidates import Candidates, NeedsReview
from fleet.merge.decisions import Fault, send_back
from fleet.merge.lookahead import Lookahead
from fleet.merge.rejections import return_card, rework_for
from fleet.merge.rules_watch import RulesWatch
from fleet.merge.stack import Stack
from fleet.merge.stacks import Stacks


class _Stale(Exception):
    """A card or the branch has moved since the batch was built."""


@dataclass
class MergeQueue:
    config: Config
    store: Store
    cards: CardCache
    stacks: Stacks
    candidates: Candidates
    builder: Builder
    lookahead: Lookahead
    rules_watch: RulesWatch
    # The cards that it is working on.
    batch: Sequence[Card] = ()

    async def drain(self, scope: Collection[str] | None = None) -> None:
        """Merge until no card of the scope, or of the whole board, can."""
        scope = set(await self.cards.fresh()) if scope is None else scope
        async with alongside(self.lookahead.follow(scope)):
            while mergeable(await self.cards.fresh(), scope):
                await self.merge_batch(scope)

    async def merge_batch(self, scope: Collection[str]) -> None:
        """Rebuild any stale stack, then land or hand back at least one waiting card."""
        await self.stacks.refresh_stale()
        # Cards that are waiting to run their own checks will join soon, and can share this batch.
        await self.builder.checks.turns.wait_in_line()
        await self.builder.checks.start_passed.wait()
        await self.rules_watch.look()
        if not (waiting := await self.lookahead.next_batch(scope)):
            return
        stack = await self.stacks.of(waiting[0])
        batch = [card for card in waiting if stack.base.is_target_of(card)]
        # A revert is fitted to the cards that have landed, so it lands alone.
        reverts = await self.store.reverted()
        self.batch = [card for card in batch if card.id not in reverts] or batch[:1]
        try:
            async with stack.moving:
                await self._merge(stack, reverts)
        except BaseMissing as error:
            for card in self.batch:
                await self._fail(card, str(error))
        finally:
            self.batch = ()

    async def _merge(self, stack: Stack, reverts: Cards) -> None:
        await stack.reconciler.find_landed()
        tips = await stack.branch.tips()
        if not tips.last or tips.branch != tips.last or await stack.is_stale():
            await stack.refresh(follow_base=False)
            return  # that may have changed which cards can merge
        changes = [
            made
            for card in self.batch
            if (made := await self._change_for(card, tips.last, reverts.get(card.id)))
        ]
        try:
            build = await self.builder.build(tips.last, changes)
        except GitError as error:
            if len(self.batch) == 1:
                await self._fail(self.batch[0], str(error))
            else:  # only a card that is alone can be blamed
                self.batch = self.batch[:1]
                await self._merge(stack, reverts)
            return
        try:
            await self._land(stack, build.placed)
            # After a failure, a conflict may be with a card that has not landed, and never will.
            for rejection in [build.failed] if build.failed else build.rejected:
                await self._hand_back(rejection)
        except _Stale:
            self.cards.invalidate()

    async def _change_for(self, card: Card, tip: str, reverted: Card | None) -> Change | None:
        try:
            result = await self.candidates.change_for(card, tip, reverted)
        except GitError as error:
            await self._fail(card, str(error))
            return None
        if isinstance(result, Change):
            return result
        async with self.store.write() as tx:
            match await _still_merging(tx, card), result:
                case Card() as current, NeedsReview(reason, head):
                    branch = replace(current.branch, head=head)
                    await tx.move(current, CardHeld, reason=reason, branch=branch)
                case Card() as current, Rework() as rework:
                    fault = Fault(self.config.limits.attempts)
                    await send_back(tx, self.builder.repository, current, rework, fault)
        return None

    async def _land(self, stack: Stack, placed: Sequence[Placed]) -> None:
        """Land the cards. Their commits are saved first, so recovery can tell if they landed."""
        if not placed:
            return
        await keep(stack.base.repository, {p.change.identity: p.change.work for p in placed})
        landings = [await self._landing(each) for each in placed]
        async with self.store.write() as tx:
            for each, landing in zip(placed, landings, strict=True):
                card = await _current(tx, each)
                await tx.update(
                    card, branch=replace(card.branch, head=each.change.work.head), landing=landing
                )
        await uninterruptible(self._move_branch(stack, placed))

    async def _landing(self, placed: Placed) -> Landing:
        card = placed.change.card
        assert card
        needs_approval = self.config.reviews_after or bool(card.branch.flags)
        return replace(
            card.landing,
            candidate=placed.commit,
            identity=placed.change.identity,
            checked=self.config.has_checks_for(card),
            needs_approval=card.landing.needs_approval or needs_approval,
            approved=await self.candidates.is_approved(card, placed.change.work),
        )

    async def _move_branch(self, stack: Stack, placed: Sequence[Placed]) -> None:
        """Update the ref inside the transaction, so that a cancel cannot come in between."""
        repository = stack.base.repository
        async with self.store.write() as tx:
            cards = [await _current(tx, each) for each in placed]
            if (await stack.branch.tips()).branch != placed[0].parent:
                raise _Stale
            await stack.branch.move(placed[-1].commit, expected=placed[0].parent)
            for card, each in zip(cards, placed, strict=True):
                landing = replace(card.landing, commit=each.commit, withdrawn=False)
                await tx.move(card, CardLanded, landing=landing)
            # Also inside, or it could delete the branch that an instant `fleet undo` has restored.
            await archive(repository, [CardBranch(repository, card.id) for card in cards])

    async def _hand_back(self, rejection: Rejection) -> None:
        assert rejection.change.card
        repository, limit = self.builder.repository, self.config.limits.attempts
        rework = await rework_for(repository, rejection)
        async with self.store.write() as tx:
            if card := await _still_merging(tx, rejection.change.card):
                await return_card(tx, repository, card, rejection, rework, limit)

    async def _fail(self, card: Card, reason: str) -> None:
        async with self.store.write() as tx:
            if current := await _still_merging(tx, card):
                await tx.move(current, CardFailed, reason=reason)


async def _still_merging(tx: Transaction, card: Card) -> Card | None:
    """The card as it is now, unless it, a parent or what binds it has changed since it was read."""
    now = await tx.find(card.id)
    if not (
        now
        and now.state is State.MERGING
        and (now.dispatch, now.spec) == (card.dispatch, card.spec)
        and not unheard(now, await tx.directives())
    ):
        return None
    return None if missing_parents(now, await tx.cards(now.spec.after)) else now


async def _current(tx: Transaction, placed: Placed) -> Card:
    card = placed.change.card
    assert card
    current = await _still_merging(tx, card)
    # A flag that came during the checks is missing from the commit's message, and from `Landing`.
    if current and set(current.branch.flags) <= set(card.branch.flags):
        return current
    raise _Stale
