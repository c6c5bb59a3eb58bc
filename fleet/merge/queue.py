"""The merge queue: the only path by which a card reaches the integration branch.

Waiting cards are stacked on the branch's tip, one commit each, and the top of the stack is checked.
If it fails, a bisection finds the first bad card, and each part that passes on the way lands at
once. A card that conflicts or fails is handed back to its agent.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from board.cards import Card, State
from board.concurrency import uninterruptible
from board.events import CardFailed, CardHeld, CardLanded, CardReturned
from board.ordering import mergeable
from board.store import Store, Transaction
from board.store.card_cache import CardCache
from fleet.attempt.checks import Checks
from fleet.attempt.rework import Rework, hand_back
from fleet.config.schema import Config
from fleet.git.base import Base
from fleet.git.card_branch import CardBranch, archive
from fleet.git.command import GitError
from fleet.git.integration import Integration
from fleet.merge.candidates import Candidate, Candidates, Conflicting, NeedsReview
from fleet.merge.landed import find_landed
from fleet.notices import Notices
from fleet.workspaces import Failure


class _Stale(Exception):
    """A card or the branch has moved since the stack was built."""


@dataclass
class MergeQueue:
    config: Config
    store: Store
    cards: CardCache
    base: Base
    candidates: Candidates
    checks: Checks
    notices: Notices
    # The cards that it is working on.
    batch: Sequence[Card] = ()

    async def merge_batch(self, scope: Collection[str] | None = None) -> None:
        """Land or hand back at least one waiting card. The rest go into the next batch."""
        # Cards that are waiting to run their own checks will join soon, and can share this batch.
        await self.checks.wait_in_line()
        await find_landed(self.store, self.base)
        cards = await self.cards.fresh()
        self.batch = mergeable(cards, cards if scope is None else scope)
        try:
            await self._bisect(await self._stack(self.batch))
        except _Stale:
            return
        finally:
            self.batch = ()

    async def _stack(self, batch: Sequence[Card]) -> list[Candidate]:
        stack: list[Candidate] = []
        tip = await Integration(self.base.repository).tip()
        for card in batch:
            try:
                match await self.candidates.build(card, stack[-1].commit if stack else tip):
                    case Candidate() as candidate:
                        stack.append(candidate)
                    # Higher in the stack, the conflict may be with a card that never lands.
                    case Conflicting() as conflict if not stack:
                        await self._hand_back_conflict(card, conflict, tip)
                    case NeedsReview() as edits:
                        await self._hold(card, edits)
                    case Rework() as rework:
                        await self._hand_back(card, rework, collided=False)
            except GitError as error:
                await self._fail(card, str(error))
        return stack

    async def _bisect(self, stack: Sequence[Candidate]) -> None:
        # The first `good` cards have landed, and the first `bad` are known to fail together.
        good, bad, size = 0, len(stack) + 1, len(stack)
        failure = None
        while size > good:
            if found := await self._check(stack[:size], good):
                bad, failure = size, found
            else:
                await self._land(stack[good:size])
                good = size
            size = (good + bad) // 2
        if failure:
            await self._blame(stack[:bad], failure)

    async def _blame(self, stack: Sequence[Candidate], failure: Failure) -> None:
        """Hand the top card back, unless the failure proves to be flaky or an outage."""
        suspect = stack[-1]
        for _ in range(self.config.checks.retries):
            if not (again := await self._check(stack, len(stack) - 1)):
                await self.notices.post(
                    f"{failure.headline}, then passed on the same tree. It is flaky."
                )
                await self._land([suspect])
                return
            failure = again
        if failure.command in self.config.setup:
            await self.checks.rule_out_outage(suspect.parent)
        rework = Rework.failed_check(failure, suspect.card.branch.files, merged=True)
        await self._hand_back(suspect.card, rework, collided=suspect.work.base != suspect.parent)

    async def _check(self, stack: Sequence[Candidate], landed: int) -> Failure | None:
        cards = [candidate.card for candidate in stack]
        commands = self.config.merge_checks_for(cards)
        return await self.checks.verdict(stack[-1].commit, commands, cards[landed:])

    async def _land(self, part: Sequence[Candidate]) -> None:
        async with self.store.write() as tx:
            for each in part:
                card = await _current(tx, each.card)
                checked = bool(self.config.merge_checks_for([card]))
                await tx.update(
                    card,
                    branch=replace(card.branch, head=each.work.head),
                    landing=replace(card.landing, candidate=each.commit, checked=checked),
                )
        await uninterruptible(self._move_branch(part))
        repository = self.base.repository
        await archive(repository, [CardBranch(repository, each.card.id) for each in part])

    async def _move_branch(self, part: Sequence[Candidate]) -> None:
        """Git moves inside the transaction, so a `fleet cancel` comes either before or too late."""
        integration = Integration(self.base.repository)
        async with self.store.write() as tx:
            cards = [await _current(tx, each.card) for each in part]
            if await integration.tip() != part[0].parent:
                raise _Stale
            await integration.move(part[-1].commit, expected=part[0].parent)
            for card, each in zip(cards, part, strict=True):
                await tx.move(card, CardLanded, landing=replace(card.landing, commit=each.commit))
                for carried in (await tx.cards(each.carried)).values():
                    await tx.update(carried, landing=replace(carried.landing, commit=each.commit))

    async def _hand_back_conflict(self, card: Card, conflict: Conflicting, tip: str) -> None:
        """The agent is told the details at its next dispatch, by `attempt.branch`."""
        rework = await Rework.conflict(self.base.repository, conflict.work, tip, conflict.merge)
        await self._hand_back(card, Rework(rework.reason, "Not landed."), collided=True)

    async def _hand_back(self, card: Card, rework: Rework, *, collided: bool) -> None:
        """`collided` says that other cards' work, not the card's own, is the cause."""
        async with self.store.write() as tx:
            if current := await _still_merging(tx, card):
                card = await hand_back(tx, current, rework, self.config.limits.attempts)
                if card.state is State.MERGING:
                    progress = replace(
                        card.progress, collisions=card.progress.collisions + collided
                    )
                    await tx.move(card, CardReturned, reason=rework.reason, progress=progress)

    async def _hold(self, card: Card, edits: NeedsReview) -> None:
        async with self.store.write() as tx:
            if current := await _still_merging(tx, card):
                branch = replace(current.branch, head=edits.head)
                await tx.move(current, CardHeld, reason=edits.reason, branch=branch)

    async def _fail(self, card: Card, reason: str) -> None:
        async with self.store.write() as tx:
            if current := await _still_merging(tx, card):
                await tx.move(current, CardFailed, reason=reason)


async def _still_merging(tx: Transaction, card: Card) -> Card | None:
    now = await tx.find(card.id)
    return now if now and now.state is State.MERGING and now.dispatch == card.dispatch else None


async def _current(tx: Transaction, card: Card) -> Card:
    if current := await _still_merging(tx, card):
        return current
    raise _Stale
