"""One base's stack: keeps its branch equal to the base plus the cards that the board has on it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from board.cards import Work
from board.concurrency import uninterruptible
from board.events import BranchSynced
from board.store import Store, Transaction
from board.store.facts import Fact
from fleet.config.schema import Config
from fleet.git.base import DETACHED, Base
from fleet.git.command import GitError
from fleet.git.integration import Integration, record_base
from fleet.merge.build import Build, Builder, Change, Placed, Rejection
from fleet.merge.reconcile import Reconciler, still_stacked
from fleet.merge.rejections import return_card, rework_for
from fleet.merge.snapshot import Snapshot, take_snapshot
from fleet.merge.unowned_commits import ConflictCards
from fleet.notices import Notices
from fleet.workspaces import Failure


class BaseFails(GitError):
    """The base fails the checks with no card on it, so no card is to blame."""

    def __init__(self, base: Base, failure: Failure) -> None:
        super().__init__(
            f"The base {base.name} fails by itself: {failure.headline}.\n{failure.result.output}",
            "Fix that and commit it, or add a card to fix it and `fleet run --allow-failing-base`.",
        )
        self.failure = failure


@dataclass(eq=False)
class Stack:
    config: Config
    store: Store
    base: Base
    builder: Builder
    conflict_cards: ConflictCards
    notices: Notices
    # Held by whichever task is moving the branch.
    moving: asyncio.Lock = field(default_factory=asyncio.Lock)
    # How many cards had ever been withdrawn when this process last rebuilt the branch.
    _withdrawals: int | None = None

    def __post_init__(self) -> None:
        self.branch = Integration(
            self.base.repository, None if self.base.is_default else self.base.name
        )
        self.reconciler = Reconciler(self.config, self.store, self.base, self.branch, self.notices)

    async def is_stale(self) -> bool:
        """Whether the branch may still hold a card that the board has taken off."""
        return self._withdrawals != await self.store.count_facts(Fact.WITHDRAWN)

    async def tip(self) -> str:
        """The commit for a card to start from."""
        if await self.is_stale() or not (tip := (await self.branch.tips()).last):
            async with self.moving:
                return await self.refresh(follow_base=False)
        return tip

    async def snapshot(self) -> Snapshot:
        return await take_snapshot(self.store, self.base, self.branch)

    async def refresh(self, *, follow_base: bool, allow_failing_base: bool = False) -> str:
        """Rebuild the branch as the board says, and return its tip. It needs the runner's lock.

        A card that no longer applies or passes leaves the stack with its descendants. Without
        `follow_base`, the stack stays on the commit that it is on, unless a part was delivered.
        """
        withdrawals = await self.store.count_facts(Fact.WITHDRAWN)
        snapshot = await self.reconciler.reconcile()
        on_base = follow_base or not snapshot.tips.fork_point or await self._overlaps_base(snapshot)
        onto = snapshot.base_tip if on_base else str(snapshot.tips.fork_point)
        rejections: Sequence[Rejection] = ()
        if snapshot.tip == snapshot.tips.last and await self._stands_on(snapshot, onto):
            build = _as_it_is(snapshot, onto)
        else:
            try:
                build, rejections = await self.build(
                    snapshot, snapshot.changes, onto, blame_base=follow_base
                )
            except BaseFails:
                if not allow_failing_base:
                    raise
                build = await self.builder.place(onto, snapshot.changes)
                rejections = build.rejected
        await uninterruptible(self._install(snapshot, build, rejections))
        self._withdrawals = withdrawals
        return build.tip

    async def build(
        self, snapshot: Snapshot, changes: Sequence[Change], onto: str, *, blame_base: bool = True
    ) -> tuple[Build, Sequence[Rejection]]:
        """A checked commit with as many of the changes as apply and pass, and why others do not.

        With `blame_base`, raises `BaseFails` if `onto` fails without any of them.
        """
        checks, required = self.builder.checks, self.config.merge_checks
        is_all = len(changes) == len(snapshot.changes) and await self._stands_on(snapshot, onto)
        if is_all and not (changes and await checks.first_failure(snapshot.tip, required)):
            return _as_it_is(snapshot, onto), ()
        failed: list[Rejection] = []
        while (build := await self.builder.build(onto, changes, snapshot.tip)).failed:
            if (
                blame_base
                and not build.placed
                and (failure := await checks.first_failure(onto, required))
            ):
                raise BaseFails(self.base, failure)
            failed.append(build.failed)
            changes = without(changes, build.failed.change)
        return build, [*failed, *build.rejected]

    async def add(self, change: Change) -> Rejection | None:
        """Put a change that belongs to no card on top, unless it conflicts or fails the checks."""
        tip = await self.tip()
        build = await self.builder.build(tip, [change], tip)
        tree_of = self.base.repository.tree_of
        if await tree_of(build.tip) != await tree_of(tip):
            await self.branch.move(build.tip, expected=tip)
        return build.first_rejection

    async def _stands_on(self, snapshot: Snapshot, onto: str) -> bool:
        """Whether the top is already just `onto` plus the stack, with nothing to replay."""
        if not snapshot.changes:
            return snapshot.tip == onto
        contains, fork_point = self.base.repository.contains, snapshot.tips.fork_point or onto
        return (
            snapshot.is_whole
            and await contains(snapshot.tip, onto)
            and await contains(onto, fork_point)
        )

    async def _overlaps_base(self, snapshot: Snapshot) -> bool:
        """Whether the base has received cards that the branch still holds above its fork point."""
        above_fork = await self.base.repository.commits_of(
            Work(str(snapshot.tips.fork_point), snapshot.tip)
        )
        withdrawn = await self.store.fact_keys(Fact.WITHDRAWN)
        kept = {change.identity for change in snapshot.changes}
        return any(commit.identity not in kept | withdrawn for commit in above_fork)

    async def _install(
        self, snapshot: Snapshot, build: Build, rejections: Sequence[Rejection]
    ) -> None:
        """Move the branch and tell the board. A crash in between leaves cards `missing`."""
        repository, tips = self.base.repository, snapshot.tips
        if len(build.placed) < len(snapshot.changes) or not snapshot.is_whole:
            await self.branch.archive(snapshot.tip)
        await self._keep_what_a_person_did(snapshot)
        withdrawn = await self.store.fact_keys(Fact.WITHDRAWN) if rejections else ()
        reworks = [await rework_for(repository, each, withdrawn) for each in rejections]
        for rejection, rework in zip(rejections, reworks, strict=True):
            if not rejection.change.card and (commit := rejection.change.commit):
                await self.conflict_cards.add(
                    [commit], self.base, f"is on {self.branch.name}, and {rework.reason}"
                )
        async with self.store.write() as tx:
            await self.branch.replace(build.tip, build.onto, expected=tips)
            for placed in build.placed:
                await self._note_commit(tx, placed)
            for rejection, rework in zip(rejections, reworks, strict=True):
                if rejection.change.card and (
                    card := await still_stacked(tx, rejection.change.card)
                ):
                    limit = self.config.limits.attempts
                    await return_card(tx, repository, card, rejection, rework, limit)
            await tx.record(BranchSynced(build.onto, build.tip))
        if self.base.is_default and self.base.name != DETACHED:
            await record_base(repository, self.base.name, build.onto)

    async def _keep_what_a_person_did(self, snapshot: Snapshot) -> None:
        """If a person has reset or rewritten the branch, archive their commits and say so."""
        theirs, name = snapshot.tips.branch, self.branch.name
        if not theirs or theirs == snapshot.tip:
            return
        kept = ""
        if await self.base.repository.log(
            "-1", theirs, f"^{snapshot.tip}", f"^{snapshot.base_tip}"
        ):
            ref = await self.branch.archive(theirs, by_a_person=True)
            kept = f" The commits that it had are kept as {ref}."
        await self.notices.post(
            f"{name} had been moved, and was rebuilt from the board.{kept} "
            "To take a card off it, use `fleet undo`."
        )

    async def _note_commit(self, tx: Transaction, placed: Placed) -> None:
        change = placed.change
        if change.card and change.commit and (card := await still_stacked(tx, change.card)):
            needs_approval = card.landing.needs_approval or self.config.reviews_after
            landing = replace(card.landing, commit=placed.commit, needs_approval=needs_approval)
            if landing != card.landing:
                await tx.update(card, landing=landing)


def without(changes: Sequence[Change], unwanted: Change) -> list[Change]:
    """The changes, less this one and its descendants."""
    kept, gone = [], set[str]()
    for change in changes:
        card = change.card
        if change.identity != unwanted.identity and not (
            card and gone.intersection(card.spec.after)
        ):
            kept.append(change)
        elif card:
            gone.add(card.id)
    return kept


def _as_it_is(snapshot: Snapshot, onto: str) -> Build:
    changes = snapshot.changes
    return Build(onto, [Placed(change, change.work.base, change.work.head) for change in changes])
