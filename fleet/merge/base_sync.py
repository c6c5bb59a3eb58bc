"""Bringing the integration branch to the base's tip plus the cards not yet delivered."""

from collections.abc import Sequence
from dataclasses import dataclass

from board.cards import State, Work
from board.events import (
    BranchSynced,
)
from fleet.attempt.checks import with_own_checks
from fleet.attempt.engine import Engine
from fleet.git import integration
from fleet.git.delivered import undelivered
from fleet.git.repository import Commit
from fleet.merge.conflict_cards import add_carrier, cards_of, wait_for_carriers
from fleet.workspaces import Failure


@dataclass(frozen=True)
class BaseSync:
    """A new tip for the branch. Nothing has moved until `apply`."""

    engine: Engine
    base_tip: str
    old: str
    new: str
    # The commits that were replayed onto the base, and those from the first conflict on.
    replayed: Sequence[Commit] = ()
    stranded: Sequence[Commit] = ()

    @classmethod
    async def plan(cls, engine: Engine) -> "BaseSync":
        repository = engine.repository
        base_tip = await engine.base.tip()
        old = await engine.integration.ensure(base_tip)
        built_on = await repository.resolve(integration.BUILT_ON)
        pending = await undelivered(repository, old, base_tip, built_on)
        await _note_progress(engine, Work(built_on or base_tip, old), pending)
        rewritten = built_on and not await repository.contains(base_tip, built_on)
        if not rewritten and await repository.contains(old, base_tip):
            return cls(engine, base_tip, old, old)
        new = base_tip
        for position, commit in enumerate(pending):
            if not (replayed := await _replay(engine, commit, new)):
                return cls(engine, base_tip, old, new, pending[:position], pending[position:])
            new = replayed
        return cls(engine, base_tip, old, new, pending)

    async def verdict(self) -> Failure | None:
        """The project's checks, and the replayed cards' own where the replay is what broke them."""
        checks, required = self.engine.checks, self.engine.config.merge_checks
        commands = with_own_checks(required, await cards_of(self.engine, self.replayed))
        while failure := await checks.verdict(self.new, commands):
            outdated = failure.command in commands and failure.command not in required
            if not (outdated and await checks.verdict(self.old, [failure.command])):
                return failure
            commands.remove(failure.command)
        return None

    async def apply(self) -> None:
        engine, repository = self.engine, self.engine.repository
        if self.new != self.old:
            if not await repository.contains(self.new, self.old):
                await engine.integration.archive(self.old)
            if self.stranded:
                await self._add_carrier()
            await engine.integration.move(self.new, expected=self.old)
            now = Work(self.base_tip, self.new)
            await _note_progress(engine, now, await repository.commits_of(now))
        await repository.set_ref(integration.BUILT_ON, self.base_tip)
        await wait_for_carriers(engine)
        await engine.store.record(BranchSynced(self.base_tip, self.new))

    async def _add_carrier(self) -> None:
        engine, base = self.engine, self.engine.base.name
        if (await engine.repository.apply(self.stranded[0].work, self.new)).clean:
            # A person may have left the rest out on purpose, as they squashed it.
            await add_carrier(engine, self.stranded, f"is only partly in {base}", review=True)
        else:
            await add_carrier(engine, self.stranded, f"conflicts with {base}")


async def _replay(engine: Engine, commit: Commit, onto: str) -> str | None:
    """None if it conflicts, or if `onto` already has some of a card and not the rest."""
    repository = engine.repository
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


async def _note_progress(engine: Engine, branch: Work, pending: Sequence[Commit]) -> None:
    """Point each landed card to its commit on the branch, and mark those that the base now has."""
    commits = {
        card: each.id for each in await engine.repository.commits_of(branch) for card in each.cards
    }
    waiting = {card for each in pending for card in each.cards}
    async with engine.store.write() as tx:
        for card_id, commit in commits.items():
            card = await tx.find(card_id)
            if card and card.state is State.DONE and not card.delivered:
                await tx.update(card, commit=commit, delivered=card_id not in waiting)
