"""Rebuilds the integration branch as the base's tip plus the cards that are not yet delivered."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from board.cards import State, Work
from board.events import BranchSynced
from board.store import Store
from fleet.attempt.checks import Checks
from fleet.config.schema import Config
from fleet.git import integration
from fleet.git.base import Base
from fleet.git.delivered import undelivered
from fleet.git.integration import Integration
from fleet.git.repository import Commit, Repository
from fleet.merge.conflict_cards import ConflictCards
from fleet.workspaces import Failure


@dataclass(frozen=True, slots=True)
class SyncPlan:
    """A new tip for the integration branch. Nothing has moved yet."""

    base_tip: str
    old: str
    new: str
    # The commits that were replayed onto the base, and the rest, from the first conflict on.
    replayed: Sequence[Commit] = ()
    left_behind: Sequence[Commit] = ()


@dataclass(frozen=True)
class BaseSync:
    config: Config
    store: Store
    base: Base
    checks: Checks
    conflict_cards: ConflictCards

    async def plan(self) -> SyncPlan:
        repository, base_tip = self.base.repository, await self.base.tip()
        old = await Integration(repository).ensure(base_tip)
        built_on = await repository.resolve(integration.BUILT_ON)
        pending = await undelivered(repository, old, base_tip, built_on)
        await self._update_cards(Work(built_on or base_tip, old), pending)
        rewritten = built_on and not await repository.contains(base_tip, built_on)
        if not rewritten and await repository.contains(old, base_tip):
            return SyncPlan(base_tip, old, old)
        new = base_tip
        for position, commit in enumerate(pending):
            if not (replayed := await _replay(repository, commit, new)):
                return SyncPlan(base_tip, old, new, pending[:position], pending[position:])
            new = replayed
        return SyncPlan(base_tip, old, new, pending)

    async def check(self, plan: SyncPlan) -> Failure | None:
        """Run the project's checks, and the replayed cards' own unless those failed before too."""
        required = self.config.merge_checks
        commands = self.config.merge_checks_for(await self.conflict_cards.owners_of(plan.replayed))
        while failure := await self.checks.verdict(plan.new, commands):
            is_a_cards_own = failure.command in commands and failure.command not in required
            if not (is_a_cards_own and await self.checks.verdict(plan.old, [failure.command])):
                return failure
            commands.remove(failure.command)
        return None

    async def apply(self, plan: SyncPlan) -> None:
        repository = self.base.repository
        if plan.new != plan.old:
            if not await repository.contains(plan.new, plan.old):
                await Integration(repository).archive(plan.old)
            if plan.left_behind:
                await self._add_conflict_card(plan)
            await Integration(repository).move(plan.new, expected=plan.old)
            now = Work(plan.base_tip, plan.new)
            await self._update_cards(now, await repository.commits_of(now))
        await repository.set_ref(integration.BUILT_ON, plan.base_tip)
        await self.conflict_cards.make_children_wait()
        await self.store.record(BranchSynced(plan.base_tip, plan.new))

    async def _add_conflict_card(self, plan: SyncPlan) -> None:
        commits, base = plan.left_behind, self.base.name
        if (await self.base.repository.apply(commits[0].work, plan.new)).clean:
            # Whoever squashed it may have left the rest out on purpose.
            await self.conflict_cards.add(commits, f"is only partly in {base}", review=True)
        else:
            await self.conflict_cards.add(commits, f"conflicts with {base}")

    async def _update_cards(self, branch: Work, pending: Sequence[Commit]) -> None:
        """Point each landed card to its commit on the branch, and mark the delivered ones."""
        on_branch = await self.base.repository.commits_of(branch)
        commits = {card: each.id for each in on_branch for card in each.cards}
        waiting = {card for each in pending for card in each.cards}
        async with self.store.write() as tx:
            for card_id, commit in commits.items():
                card = await tx.find(card_id)
                if card and card.state is State.DONE and not card.landing.delivered:
                    delivered = card_id not in waiting
                    landing = replace(card.landing, commit=commit, delivered=delivered)
                    await tx.update(card, landing=landing)


async def _replay(repository: Repository, commit: Commit, onto: str) -> str | None:
    """Returns None if it conflicts, or if `onto` has only a part of the card's change."""
    merge = await repository.apply(commit.work, onto)
    if not merge.clean:
        return None
    left = await repository.files(Work(onto, merge.tree))
    if not left and not commit.cards:
        return onto
    if left and commit.cards and len(left) < len(await repository.files(commit.work)):
        return None
    return await repository.commit(
        merge.tree, [onto], commit.message, author=commit.author, public=True
    )
