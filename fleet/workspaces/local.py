"""A workspace on this machine: a git worktree, with its commands in the sandbox."""

import re
import shutil
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from board.concurrency import uninterruptible
from board.store.failures import disk_full
from fleet.config.schema import Config
from fleet.git.worktree import Worktree
from fleet.workspaces import Failure
from fleet.workspaces.git_view import GitView
from fleet.workspaces.lease import Lease
from fleet.workspaces.manifests import Manifests, fingerprint
from fleet.workspaces.shared_paths import SharedPaths
from mcp_servers.hub.connection import Connection
from mcp_servers.processes import Process, Program
from mcp_servers.sandbox import child, toolchains
from mcp_servers.sandbox.external_home import ExternalHome
from mcp_servers.sandbox.launcher import Completed, Launcher
from mcp_servers.workspace.server import WorkspaceTools

_NEARLY_FULL_BYTES = 1_000_000


@dataclass
class LocalWorkspace:
    worktree: Worktree
    launcher: Launcher
    config: Config
    shared_paths: SharedPaths
    view: GitView
    lease: Lease | None
    external_homes: Path
    _set_up_for: dict[str, bytes] | None = None

    def tools(self, max_chars: int) -> Connection:
        return Connection.in_process(
            "workspace", WorkspaceTools(lambda: self.launcher, max_chars, self._would_commit).server
        )

    async def set_up(self, *, commit_manifests: bool = False) -> Failure | None:
        if not self.config.setup or (manifests := await self._manifests()) == self._set_up_for:
            return None
        self._set_up_for = None
        if manifests != self.shared_paths.manifests:
            self.launcher = self._launcher_with(shared=())
        online = self._launcher_with(network=True, installing=True)
        is_work = Manifests(self.config.setup).__contains__ if commit_manifests else lambda _: False
        async with self._excluding_changes(is_work, permanently=True):
            for command in self.config.setup:
                if not (result := await self._run(online, command)).ok:
                    return Failure(command, result)
        self._set_up_for = await self._manifests()
        return None

    async def check(self, command: str) -> Completed:
        async with self._excluding_changes():
            before = set(await self.worktree.changed_files())
            try:
                result = await self._run(self.launcher, command)
            finally:
                undone = await uninterruptible(self.worktree.restore(keep=before))
        if undone and not result.ok:
            note = f"[It changed {', '.join(undone[:5])}. That was undone: to keep it, use bash.]"
            return replace(result, output=f"{result.output}\n{note}")
        return result

    @asynccontextmanager
    async def spawn(self, program: Program) -> AsyncIterator[Process]:
        spec, external_home = self.launcher.spec, None
        needed = [*spec.readable, *toolchains.needed_by(program.argv)]
        async with AsyncExitStack() as stack:
            if external := program.external:
                opening = ExternalHome.open(self.external_homes / external.name, external.files)
                external_home = await stack.enter_async_context(opening)
                spec = replace(spec, network=True, persistent_home=external_home.home)
                needed += external_home.readable
            spec = replace(spec, readable=toolchains.readable(spec.env, needed))
            launcher = replace(self.launcher, spec=spec)
            launch = stack.enter_context(launcher.prepare(program.argv, program.env))
            yield await stack.enter_async_context(child.start(launch, external_home))

    async def checkpoint(self) -> str | None:
        if not self.lease:
            return None
        if commit := await uninterruptible(self.lease.commit()):
            self.view.update(self.worktree, commit)
        self._check_disk_space()
        return commit

    async def _would_commit(self, path: str) -> bool:
        if self.lease and self.lease.is_never_committed(path):
            return False
        return await self.worktree.would_commit(path)

    def _launcher_with(self, **changes: Any) -> Launcher:
        return replace(self.launcher, spec=replace(self.launcher.spec, **changes))

    async def _run(self, launcher: Launcher, command: str) -> Completed:
        result = await launcher.shell(command, self.config.checks.timeout)
        if not result.ok:
            self._check_disk_space()  # a full disk must not fail the card
        # The file tools take relative paths, so a traceback should name files that way too.
        roots = (f"{root}/" for root in (launcher.spec.worktree, launcher.spec.checkout))
        return replace(result, output=re.sub("|".join(map(re.escape, roots)), "", result.output))

    def _check_disk_space(self) -> None:
        if shutil.disk_usage(self.worktree.path).free < _NEARLY_FULL_BYTES:
            raise disk_full(self.worktree.path)

    async def _manifests(self) -> dict[str, bytes]:
        tracked = await self.worktree.git.fields("ls-files", "-z")
        paths = filter(Manifests(self.config.setup).__contains__, tracked)
        return fingerprint(self.worktree.path, filter(self.launcher.spec.is_plain, paths))

    @asynccontextmanager
    async def _excluding_changes(
        self, is_work: Callable[[str], bool] = lambda _: False, *, permanently: bool = False
    ) -> AsyncIterator[None]:
        """Keep changes made during the block out of later checkpoints.

        With `permanently`, a new file stays out even if the agent's commands change it later.
        """
        if not (lease := self.lease):
            yield
            return

        async def record_changes() -> None:
            tracked, new = (
                [p for p in paths if not is_work(p)] for paths in await self.worktree.changes()
            )
            lease.never_commit(path for path in new if permanently and path not in lease.excluded)
            lease.skip_until_changed([*tracked, *new])
            lease.write()

        await self.checkpoint()
        lease.drop()
        try:
            yield
        finally:
            await uninterruptible(record_changes())
