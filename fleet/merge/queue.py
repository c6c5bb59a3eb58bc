"""The merge queue: the only path by which a card reaches the integration branch.

Waiting cards are stacked on the tip, one commit each, and the top of the stack is checked. If it
fails, a bisection finds the first bad card, and each part that passes on the way lands at once.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from board.cards import Card, State, Work
from board.concurrency import uninterruptible
from board.events import (
    CardFailed,
    CardHeld,
    CardLanded,
    CardMoved,
    CardReturned,
)
from board.ordering import mergeable
from board.store import Transaction
from fleet.attempt.checks import with_own_checks
from fleet.attempt.engine import Engine
from fleet.attempt.review_rules import concerns
from fleet.attempt.rework import Rework, hand_back
from fleet.git.card_branch import CardBranch, archive
from fleet.git.command import GitError
from fleet.git.integration import landing_message
from fleet.git.patch import Patch
from fleet.merge.landed import find_landed
from fleet.workspaces import Failure
from fleet.workspaces.user_worktree import UserWorktree


@dataclass(frozen=True, slots=True)
class _Candidate:
    card: Card
    work: Work
    # The commit that it is stacked on.
    parent: str
    commit: str


class _Stale(Exception):
    """A card or the branch has moved since the stack was built."""


@dataclass
class MergeQueue:
    engine: Engine
    # The cards that it is working on.
    batch: Sequence[Card] = ()

    async def merge_batch(self, scope: Collection[str] | None = None) -> None:
        """Settle at least one waiting card. Those left over go into the next batch."""
        # Cards that are in line for their own checks are about to join, and can share a run.
        await self.engine.checks.wait_in_line()
        await find_landed(self.engine)
        cards = await self.engine.board.fresh()
        self.batch = mergeable(cards, cards if scope is None else scope)
        stack = await self._stack(self.batch)
        try:
            await self._bisect(stack)
        except _Stale:
            return

    async def _stack(self, batch: Sequence[Card]) -> list[_Candidate]:
        stack: list[_Candidate] = []
        tip = await self.engine.integration.tip()
        for card in batch:
            try:
                candidate = await self._candidate(card, stack[-1].commit if stack else tip, tip)
            except GitError as error:
                await self._move(card, CardFailed, reason=str(error))
            else:
                stack += [candidate] if candidate else []
        return stack

    async def _candidate(self, card: Card, parent: str, tip: str) -> _Candidate | None:
        repository = self.engine.repository
        if not (work := await self._vetted_work(card)):
            return None
        merge = await repository.apply(work, parent)
        if not merge.clean:
            # A conflict with a card that has yet to land may never come to pass.
            if parent == tip:
                reason = (await Rework.conflict(repository, work, tip, merge)).reason
                await self._hand_back(card, Rework(reason, "Not landed."), collided=True)
            return None
        message = landing_message(
            card.spec.title, card.summary, [card.id, *await self._carried(card)]
        )
        commit = await repository.commit(merge.tree, [parent], message, public=True)
        return _Candidate(card, work, parent, commit)

    async def _vetted_work(self, card: Card) -> Work | None:
        """The agent's work was vetted as it finished. A person's later edits are vetted here."""
        engine, branch = self.engine, CardBranch(self.engine.repository, card.id)
        work = await UserWorktree.of(engine.project, card).take_into(
            branch, await branch.existing_work()
        )
        if card.head == work.head:
            return work
        patch = await Patch.of(engine.repository, work)
        if marked := patch.with_markers(card.conflicted):
            await self._hand_back(card, Rework.markers(marked), collided=False)
            return None
        if card.head:
            rules = engine.config.workspace.protect, engine.redactor
            known = concerns(await Patch.of(engine.repository, Work(work.base, card.head)), *rules)
            if new := [each for each in concerns(patch, *rules) if each not in known]:
                reason = f"with your edits, {'; '.join(new)}"
                await self._move(card, CardHeld, reason=reason, head=work.head)
                return None
        return work

    async def _carried(self, card: Card) -> list[str]:
        commits = await self.engine.repository.commits_of(card.carry) if card.carry else []
        return [card_id for commit in commits for card_id in commit.cards]

    async def _bisect(self, stack: Sequence[_Candidate]) -> None:
        """The first `good` cards have landed, and the first `bad` are known to fail together."""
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

    async def _blame(self, stack: Sequence[_Candidate], failure: Failure) -> None:
        suspect = stack[-1]
        for _ in range(self.engine.config.checks.retries):
            if not (again := await self._check(stack, len(stack) - 1)):
                await self.engine.notice(
                    f"{failure.headline}, then passed on the same tree. It is flaky."
                )
                await self._land([suspect])
                return
            failure = again
        if failure.command in self.engine.config.setup:
            await self.engine.checks.rule_out_outage(suspect.parent)
        setback = Rework.failed_check(failure, suspect.card.files, merged=True)
        await self._hand_back(suspect.card, setback, collided=suspect.work.base != suspect.parent)

    async def _check(self, stack: Sequence[_Candidate], landed: int) -> Failure | None:
        cards = [candidate.card for candidate in stack]
        commands = with_own_checks(self.engine.config.merge_checks, cards)
        return await self.engine.checks.verdict(stack[-1].commit, commands, cards[landed:])

    async def _land(self, part: Sequence[_Candidate]) -> None:
        async with self.engine.store.write() as tx:
            for each in part:
                checked = bool(with_own_checks(self.engine.config.merge_checks, [each.card]))
                await tx.update(
                    await _current(tx, each.card),
                    candidate=each.commit,
                    head=each.work.head,
                    checked=checked,
                )
        await uninterruptible(self._move_branch(part))
        repository = self.engine.repository
        await archive(repository, [CardBranch(repository, each.card.id) for each in part])

    async def _move_branch(self, part: Sequence[_Candidate]) -> None:
        """Git moves inside the transaction, so that a cancellation comes before it or too late."""
        integration = self.engine.integration
        async with self.engine.store.write() as tx:
            cards = [await _current(tx, each.card) for each in part]
            if await integration.tip() != part[0].parent:
                raise _Stale
            await integration.move(part[-1].commit, expected=part[0].parent)
            for card, each in zip(cards, part, strict=True):
                await tx.move(card, CardLanded, commit=each.commit, checked=card.checked)
                for carried in await self._carried(card):
                    if brought := await tx.find(carried):
                        await tx.update(brought, commit=each.commit)

    async def _hand_back(self, card: Card, setback: Rework, *, collided: bool) -> None:
        async with self.engine.store.write() as tx:
            if current := await _still_merging(tx, card):
                card = await hand_back(tx, current, setback, self.engine.config.limits.attempts)
                if card.state is State.MERGING:
                    collisions = card.collisions + collided
                    await tx.move(card, CardReturned, reason=setback.reason, collisions=collisions)

    async def _move(self, card: Card, event: type[CardMoved], **changes: str) -> None:
        async with self.engine.store.write() as tx:
            if current := await _still_merging(tx, card):
                await tx.move(current, event, **changes)


async def _still_merging(tx: Transaction, card: Card) -> Card | None:
    now = await tx.find(card.id)
    same = now and (now.state, now.born, now.claims) == (State.MERGING, card.born, card.claims)
    return now if same else None


async def _current(tx: Transaction, card: Card) -> Card:
    if current := await _still_merging(tx, card):
        return current
    raise _Stale
