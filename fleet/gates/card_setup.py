"""Runs `setup` in a card's worktree, and asks a person first if the card changed a manifest.

`setup` has network access, and a manifest can make it download and run any code.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from board.cards import SetupRequest
from board.store import Claim
from board.store.facts import Fact
from fleet.config.schema import Config
from fleet.formatting import listed, one_line
from fleet.gates.checks import Checks
from fleet.gates.manifest_changes import ChangedManifests, ManifestChange
from fleet.gates.rework import Rework
from fleet.git.card_branch import CardBranch
from fleet.workspaces import Failure, Workspace
from fleet.workspaces.lock_tools import tool_for
from mcp_servers.permissions.policy import SETUP_RULE, Verdict


class SetupNeedsApproval(Exception):
    """The card must wait for a person."""


@dataclass
class CardSetup:
    config: Config
    checks: Checks
    claim: Claim
    workspace: Workspace
    branch: CardBranch
    # Why the card's checks cannot run, as of the last `refresh`.
    problem: Rework | None = None
    _seen: str | None = None

    async def refresh(self, *, again: bool = False) -> str | None:
        """Run `setup` if the card's manifests have changed. Returns any news for the agent.

        A `setup` that failed is run again only for other manifests, or with `again`.
        """
        if not (self.config.setup or self._conflicted_locks):
            return None
        changed = await self._changed_manifests()
        if changed.digest == self._seen and not (again and self.problem):
            return None
        self._seen = changed.digest
        if marked := changed.patch.with_markers(self.claim.card.conflict.paths):
            self.problem = Rework.markers(marked)
            return None
        if self.config.setup and changed.paths and not await self._is_allowed(changed):
            reason = f"setup may not run on the changes to {listed(changed.paths)}"
            self.problem = Rework(reason, f"Refused: {reason}. Undo them, and do without.")
            return self.problem.feedback
        return "\n\n".join(await self._install(changed)) or None

    async def _install(self, changed: ChangedManifests) -> list[str]:
        paths = [*changed.paths, *self._conflicted_locks]
        news = [await self._remake(path) for path in self._conflicted_locks]
        failure = await self.checks.runs.set_up(self.workspace, commit_manifests=bool(paths))
        self.problem = Rework.failed_check(failure, changed.paths) if failure else None
        if paths:
            await self.workspace.checkpoint()
            await self._allow_what_was_written()
        if self.problem:
            return [*news, self.problem.feedback]
        return [*news, "The dependencies are installed."] if paths and self.config.setup else news

    @property
    def _conflicted_locks(self) -> list[str]:
        return list(filter(tool_for, self.claim.card.conflict.paths))

    async def _remake(self, path: str) -> str:
        """A lock file that is not made again stays a conflict, which a person gets to see."""
        if isinstance(failure := await self.checks.runs.remake_lock(self.workspace, path), Failure):
            return f"{path} could not be made again: {failure.headline}.\n{failure.result.output}"
        conflict = self.claim.card.conflict
        others = tuple(each for each in conflict.paths if each != path)
        await self.claim.update(conflict=replace(conflict, paths=others))
        return f"{path} has been made again."

    async def _allow_what_was_written(self) -> None:
        """What `setup` wrote to a lock file needs no further approval."""
        changed = await self._changed_manifests()
        self._seen = changed.digest
        if self.config.setup:
            keys = [each.key_on(self.claim.card) for each in await changed.parts()]
            async with self.claim.write() as tx:
                for key in keys:
                    await tx.set_fact(Fact.INSTALLABLE, key, True)

    async def _is_allowed(self, changed: ChangedManifests) -> bool:
        permissions, card = self.config.permissions, self.claim.card
        decision = permissions.policy.by_rule(SETUP_RULE)
        if decision and decision.verdict is not Verdict.ASK:
            return decision.verdict is Verdict.ALLOW
        # Commands can already reach all that `setup` can, but they have no logins.
        if permissions.network and not (decision or permissions.logins):
            return True
        if card.setup.digest == changed.digest and card.setup.allowed is not None:
            return card.setup.allowed
        approved = await self.claim.store.fact_keys(Fact.INSTALLABLE)
        new = [
            each
            for each in await changed.parts()
            if approved.isdisjoint([each.key_on(card), each.widest_key(card)])
        ]
        if not new:
            return True
        asked = tuple(each.widest_key(card) for each in new)
        await self.claim.update(setup=SetupRequest(changed.digest, asked=asked))
        raise SetupNeedsApproval(self._question_on(new))

    def _question_on(self, changes: Sequence[ManifestChange]) -> str:
        paths = list(dict.fromkeys(each.path for each in changes))
        added = sorted({one_line(c.entry.text, 120) for c in changes if c.entry.is_package})
        adds = f", and adds {listed(added)}" if added else ""
        logins = self.config.permissions.logins
        with_logins = f" and your logins ({listed(logins)})" if logins else ""
        return (
            f"This card changes {listed(paths)}{adds}. Install its dependencies? "
            f"`{'; '.join(self.config.setup)}` will run with network access{with_logins}."
        )

    async def _changed_manifests(self) -> ChangedManifests:
        work = await self.branch.existing_work()
        return await ChangedManifests.of(self.branch.repository, work, self.config.setup)
