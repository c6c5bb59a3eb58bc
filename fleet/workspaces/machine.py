"""This machine as a source of workspaces."""

import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from board.cards import Work
from board.concurrency import uninterruptible
from fleet import folders
from fleet.config.schema import Config
from fleet.git import submodules
from fleet.git.command import GitError
from fleet.git.worktree import Worktree
from fleet.project import Project, fleet_home
from fleet.workspaces.git_view import GitView
from fleet.workspaces.lease import Lease
from fleet.workspaces.local import LocalWorkspace
from fleet.workspaces.pool import Pool, rescue
from fleet.workspaces.shared_paths import SharedPaths, can_share
from mcp_servers.redaction import Redactor
from mcp_servers.sandbox import relay, toolchains
from mcp_servers.sandbox.environment import scrubbed
from mcp_servers.sandbox.launcher import Launcher
from mcp_servers.sandbox.selection import best_sandbox
from mcp_servers.sandbox.spec import Sandbox, SandboxSpec
from mcp_servers.sandbox.unconfined import Unconfined


def sandbox_for(project: Project, config: Config) -> Sandbox:
    if config.permissions.sandbox == "off":
        return Unconfined()
    return best_sandbox(project.checkout, project.make_home())


@dataclass(frozen=True)
class LocalWorkspaces:
    project: Project
    config: Config
    sandbox: Sandbox
    shared_paths: SharedPaths
    view: GitView
    pool: Pool
    env: Mapping[str, str]
    readable: list[Path]
    ports: Mapping[int, Path]
    first_slot: int = 0

    @classmethod
    @asynccontextmanager
    async def start(
        cls, project: Project, config: Config, redactor: Redactor
    ) -> AsyncIterator[Self]:
        sandbox = sandbox_for(project, config)
        shared_paths = await SharedPaths.find(project, config, sandbox.sharing)
        view = await GitView.of(project.repository)
        env = scrubbed(os.environ, redactor, keep=config.permissions.env)
        # A shared environment needs the interpreter that it was made from.
        shared = [(project.checkout / path).resolve() for path in shared_paths.shared]
        extra = [
            *shared,
            *(path for each in shared for path in toolchains.installation(each / "bin")),
        ]
        extra += [
            project.checkout / Path(path).expanduser() for path in config.permissions.readable
        ]
        readable = toolchains.readable(env, extra)
        async with Pool.open(project) as pool, relay.offering(config.permissions.ports) as ports:
            yield cls(project, config, sandbox, shared_paths, view, pool, env, readable, ports)

    @property
    def notices(self) -> list[str]:
        notices = list(self.shared_paths.notices)
        if self.sandbox.gaps:
            notices.insert(0, f"The sandbox is {self.sandbox.name}: {self.sandbox.gaps}.")
        return notices

    @asynccontextmanager
    async def open(
        self, commit: str, branch: str | None = None, start: str | None = None
    ) -> AsyncIterator[LocalWorkspace]:
        kind = "card" if branch else "clean"
        worktree = await self.pool.take(kind, commit, branch)
        lease = Lease(worktree, branch, commit, index_matches_head=True) if branch else None
        if lease:
            lease.never_commit([*self.shared_paths.shared, *self.shared_paths.copied])
        try:
            spec = await self._prepare(worktree, Work(start or commit, commit))
            if lease:
                lease.write()
            launcher = Launcher(self.sandbox, spec)
            yield LocalWorkspace(
                worktree,
                launcher,
                self.config,
                self.shared_paths,
                self.view,
                lease,
                self.project.external_homes,
            )
        finally:
            if lease:
                await uninterruptible(self._release(lease))
            self.pool.release(kind, worktree)

    async def _prepare(self, worktree: Worktree, work: Work) -> SandboxSpec:
        checkout, may_share = self.project.checkout, can_share(self.config, self.sandbox.sharing)
        spec = SandboxSpec(
            worktree.path,
            checkout,
            private=worktree.path.parent,
            env=self.env,
            readable=self.readable,
            hidden=[self.project.git_dir, fleet_home()],
            shared=self.shared_paths.shared,
            frozen=await submodules.export(worktree.git, work.head, checkout, worktree.path),
            caches=toolchains.caches(self.env) if may_share else (),
            git=self.view.mounts(worktree),
            network=self.config.permissions.network,
            ports=self.ports,
            first_slot=self.first_slot,
        )
        for folder in (spec.temp, spec.home, spec.layers):
            folders.remove(folder)
            folder.mkdir()
        self.view.install(worktree, work)
        self.shared_paths.copy_into(spec)
        return spec

    async def _release(self, lease: Lease) -> None:
        try:
            await lease.commit()
        except GitError as error:
            kept = await rescue(self.project, lease.worktree)
            raise GitError(error.cause, f"The card's files are kept in {kept}.") from error
        lease.drop()
        await lease.worktree.detach(lease.head)
