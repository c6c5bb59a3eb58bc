"""This machine as a source of workspaces."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass, replace
from typing import Self

from board.concurrency import uninterruptible
from fleet import folders
from fleet.config.schema import Config
from fleet.git import submodules
from fleet.git.command import GitError
from fleet.git.worktree import Worktree
from fleet.project import Project
from fleet.workspaces import BaseRefs
from fleet.workspaces.editable_installs import with_editable_installs
from fleet.workspaces.git_view import GitView, ViewSource, stand_in_for
from fleet.workspaces.lease import Lease
from fleet.workspaces.local import LocalWorkspace
from fleet.workspaces.pool import WorktreePool, rescue
from fleet.workspaces.sandboxing import Sandboxing
from fleet.workspaces.temp_folders import short_temp
from mcp_servers.redaction import Redactor
from mcp_servers.sandbox.spec import Sharing


@dataclass(frozen=True)
class LocalWorkspaces:
    project: Project
    sandboxing: Sandboxing
    views: ViewSource
    pool: WorktreePool
    base_refs: BaseRefs

    @classmethod
    @asynccontextmanager
    async def start(
        cls, project: Project, config: Config, redactor: Redactor, base_refs: BaseRefs
    ) -> AsyncIterator[Self]:
        sandboxing = await Sandboxing.find(project, config, redactor)
        if sandboxing.sandbox.sharing is Sharing.NONE:
            in_git = sandboxing.shared_paths.in_git
            env = await with_editable_installs(sandboxing.env, project.checkout, in_git)
            sandboxing = replace(sandboxing, env=env)
        views = await ViewSource.of(project.repository)
        async with WorktreePool.open(project) as pool:
            yield cls(project, sandboxing, views, pool, base_refs)

    @asynccontextmanager
    async def open(
        self, commit: str, branch: str | None = None, start: str | None = None
    ) -> AsyncIterator[LocalWorkspace]:
        kind = "card" if branch else "clean"
        worktree = await self.pool.take(kind, commit, branch)
        folders.remove(stand_in_for(worktree))  # it may hold the last card's stash
        lease = Lease(worktree, branch, commit, index_matches_head=True) if branch else None
        try:
            view = await self._view(worktree, commit, start or commit)
            if lease:
                lease.never_commit(view.brought_in)
                await lease.restore_stash(view.start)
            frozen = await submodules.export(
                worktree.git, commit, self.project.checkout, worktree.path
            )
            async with AsyncExitStack() as stack:
                network = stack.enter_context(closing(self.sandboxing.new_network()))
                temp = None
                if self.sandboxing.sandbox.sharing is Sharing.NONE:
                    temp = stack.enter_context(short_temp(worktree.path.parent))
                launcher = await self.sandboxing.launcher(view, frozen, network, temp)
                workspace = LocalWorkspace(self.sandboxing, launcher, view, lease, self.open)
                stack.push_async_callback(workspace.background.stop_all, "the end")
                if lease:
                    lease.write()
                yield workspace
        finally:
            if lease:
                await uninterruptible(self._release(lease))
            self.pool.release(kind, worktree)

    async def _view(self, worktree: Worktree, commit: str, start: str) -> GitView:
        bases = await self.base_refs()
        if self.views.is_sparse:
            await worktree.include_changes(commit, bases.values() or [start])
        view = GitView(self.views, worktree, start, bases, self.sandboxing.brought_in)
        await view.install(commit)
        return view

    async def _release(self, lease: Lease) -> None:
        try:
            await lease.commit()
        except GitError as error:
            kept = await rescue(self.project, lease.worktree)
            raise GitError(error.cause, f"The card's files are kept in {kept}.") from error
        lease.drop()
        await lease.worktree.detach(lease.head)
