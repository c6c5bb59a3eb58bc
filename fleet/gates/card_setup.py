"""Runs `setup` in a card's worktree, and asks a person first if the card changed a manifest.

`setup` has network access, and a manifest can make it download and run any code.
"""

from dataclasses import dataclass

from board.cards import SetupRequest
from board.store import Claim
from fleet.config.schema import Config
from fleet.formatting import listed, one_line
from fleet.gates.checks import Checks
from fleet.gates.rework import Rework
from fleet.git.card_branch import CardBranch
from fleet.git.patch import Patch
from fleet.workspaces import Workspace
from fleet.workspaces.manifests import Manifests
from fleet.workspaces.packages import packages_in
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

    async def refresh(self, *, again: bool = False) -> bool:
        """Run `setup` if the card's manifests have changed. Returns whether there is news.

        A `setup` that failed is run again only for other manifests, or with `again`.
        """
        if not self.config.setup:
            return False
        paths, digest = await self._changed_manifests()
        if digest == self._seen and not (again and self.problem):
            return False
        if paths and not await self._is_allowed(paths, digest):
            reason = f"setup may not run on the changes to {listed(paths)}"
            self.problem = Rework(reason, f"Refused: {reason}. Undo them, and do without.")
        else:
            failure = await self.checks.runs.set_up(self.workspace, commit_manifests=bool(paths))
            self.problem = Rework.failed_check(failure, paths) if failure else None
            if paths and await self.workspace.checkpoint():
                # What `setup` wrote to a lock file needs no further approval.
                _, digest = await self._changed_manifests()
                await self.claim.update(setup=SetupRequest(digest, allowed=True))
        self._seen = digest
        return bool(paths or self.problem)

    async def _is_allowed(self, paths: list[str], digest: str) -> bool:
        permissions, card = self.config.permissions, self.claim.card
        decision = permissions.policy.by_rule(SETUP_RULE)
        if decision and decision.verdict is not Verdict.ASK:
            return decision.verdict is Verdict.ALLOW
        # Commands can already reach all that `setup` can, but they have no logins.
        if permissions.network and not (decision or permissions.logins):
            return True
        if card.setup.digest == digest and card.setup.allowed is not None:
            return card.setup.allowed
        await self.claim.update(setup=SetupRequest(digest))
        added = await self._added_packages(paths)
        adds = f", and adds {listed(added)}" if added else ""
        logins = f" and your logins ({listed(permissions.logins)})" if permissions.logins else ""
        raise SetupNeedsApproval(
            f"This card changes {listed(paths)}{adds}. Install its dependencies? "
            f"`{'; '.join(self.config.setup)}` will run with network access{logins}."
        )

    async def _added_packages(self, paths: list[str]) -> list[str]:
        work, git = await self.branch.existing_work(), self.branch.repository.git
        added: set[str] = set()
        for path in paths:
            old = await git.try_run("cat-file", "blob", f"{work.base}:{path}")
            new = await git.try_run("cat-file", "blob", f"{work.head}:{path}")
            added |= packages_in(path, new.text) - packages_in(path, old.text)
        return sorted(one_line(package, 120) for package in added)

    async def _changed_manifests(self) -> tuple[list[str], str]:
        work = await self.branch.existing_work()
        return Manifests(self.config.setup).changed_in(await Patch.of(self.branch.repository, work))
