"""A workspace on this machine: a git worktree, with its commands in the sandbox."""

import asyncio
import os
import shutil
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    ExitStack,
    asynccontextmanager,
    nullcontext,
    suppress,
)
from dataclasses import replace
from pathlib import Path

from board.concurrency import uninterruptible
from board.store.failures import DiskFull
from fleet import folders
from fleet.git.blobs import read_blob
from fleet.git.command import GitError
from fleet.test_results.cases import CheckResult
from fleet.test_results.pipes import unmasked
from fleet.test_results.running import ALL, CheckRun, Selected, is_refused, report_globs
from fleet.workspaces import Failure
from fleet.workspaces.git_view import GitView
from fleet.workspaces.lease import Lease
from fleet.workspaces.lock_tools import tool_for
from fleet.workspaces.manifests import Manifests, fingerprint
from fleet.workspaces.sandboxing import Sandboxing
from fleet.workspaces.uncommitted import Uncommitted
from mcp_servers.hub.connection import Connection
from mcp_servers.processes import Process, Program
from mcp_servers.sandbox import child, toolchains
from mcp_servers.sandbox.environment import with_colours_of
from mcp_servers.sandbox.external_home import ExternalHome
from mcp_servers.sandbox.launcher import SHELL, Completed, Launcher
from mcp_servers.sandbox.limits import LAST_WRITE_BYTES, Limit
from mcp_servers.sandbox.output import Output
from mcp_servers.text import without_terminal_codes
from mcp_servers.workspace.background import Background
from mcp_servers.workspace.commands import Commands
from mcp_servers.workspace.server import WorkspaceTools

_NEARLY_FULL_BYTES = 1_000_000


class LocalWorkspace:
    def __init__(
        self,
        sandboxing: Sandboxing,
        launcher: Launcher,
        view: GitView,
        lease: Lease | None,
        beside: Callable[[str], AbstractAsyncContextManager["LocalWorkspace"]],
    ) -> None:
        self._beside = beside
        self.lease = lease
        self.background = Background()
        self._sandboxing = sandboxing
        self._config = sandboxing.config
        self._launcher = launcher
        self._view = view
        self._worktree = view.worktree
        self._set_up_for: dict[str, bytes] | None = None
        # That of the latest command.
        self._output = Output()

    def tools(self, max_chars: int) -> Connection:
        def launcher() -> Launcher:
            return self._launcher

        has_setup = bool(self._config.setup)
        uncommitted = Uncommitted(launcher, self._view, self._would_commit, has_setup=has_setup)
        commands = Commands(launcher, self.background, uncommitted.notes_after, self._new_output)
        tools = WorkspaceTools(launcher, max_chars, self._would_commit, commands)
        return Connection.in_process("workspace", tools.server)

    async def set_up(self, *, commit_manifests: bool = False) -> Failure | None:
        setup, sandboxing = self._config.setup, self._sandboxing
        if not setup or (manifests := await self._manifests()) == self._set_up_for:
            return None
        self._set_up_for = None
        if manifests != sandboxing.shared_paths.manifests:
            self._launcher = replace(self._launcher, spec=replace(self._launcher.spec, shared=()))
        is_work = Manifests(setup).__contains__ if commit_manifests else lambda _: False
        if failure := await self._install(setup, is_work):
            return failure
        self._set_up_for = await self._manifests()
        return None

    async def changed_files(self) -> list[str]:
        # Otherwise git would also list a file that was written again with the same content.
        await self._worktree.git.try_run("update-index", "-q", "--ignore-submodules", "--refresh")
        return await self._worktree.changed_files()

    async def remake_lock(self, path: str) -> Failure | Mapping[str, bytes]:
        tool, git = tool_for(path), self._worktree.git
        assert tool
        written = tool.written_with(path)
        if failure := await self._install([tool.command_for(path)], written.__contains__):
            return failure
        changed = filter(self._launcher.spec.is_plain, written & {*await self.changed_files()})
        # They are read through git, which converts the line endings.
        return {
            each: await read_blob(git, await git("hash-object", "-w", "--", each))
            for each in changed
            if (self._worktree.path / each).is_file()
        }

    async def _install(
        self, commands: Sequence[str], is_work: Callable[[str], bool]
    ) -> Failure | None:
        # They would see the logins, and their dependencies would change under them.
        await self.background.stop_all(before="setup ran")
        sandboxing, launcher = self._sandboxing, self._launcher
        async with self._excluding_changes(is_work, permanently=True):
            with ExitStack() as stack:
                # With no `setup`, nobody has approved the manifests, so nothing more is opened.
                if self._config.setup:
                    launcher = sandboxing.for_setup(launcher)
                    logins = sandboxing.settings.with_logins(launcher.spec, self._launcher.spec)
                    stack.enter_context(logins)
                for command in commands:
                    if not (result := await self._run(launcher, [SHELL, "-c", command])).ok:
                        return Failure(command, result)
        return None

    async def check(self, command: str, selected: Selected = ALL) -> CheckResult:
        await self.background.stop_all(before="the checks ran")
        worktree = self._worktree
        async with self._excluding_changes():
            changed, new = await worktree.changes()
            try:
                async with self._view.committed(self.lease.head) if self.lease else nullcontext():
                    result = await self._run_check(command, selected)
            finally:
                undone = await uninterruptible(worktree.restore(keep=set(changed)))
            # Or a test that records its missing snapshot would pass next time, as a flake does.
            for path in () if result.ok else {*(await worktree.changes())[1]}.difference(new):
                folders.remove(worktree.path / path)
        if undone and not result.ok:
            names = ", ".join(undone[:5])
            return result.with_notes(f"It changed {names}. That was undone: to keep it, use bash.")
        return result

    def beside(self, commit: str) -> AbstractAsyncContextManager["LocalWorkspace"]:
        return self._beside(commit)

    async def _run_check(self, command: str, selected: Selected) -> CheckResult:
        spec = self._launcher.spec
        spec = replace(spec, env=with_colours_of(os.environ, spec.env))
        for stale in await self._reports():
            stale.unlink()
        launcher, began = replace(self._launcher, spec=spec), time.monotonic()
        with CheckRun.within(spec.temp, command) as run:
            if is_refused(done := await self._run(launcher, run.argv(selected))):
                done = await self._run(launcher, [SHELL, "-c", unmasked(command)])
            result = await asyncio.to_thread(
                run.result, done, await self._reports(), self._relative
            )
        return replace(result, seconds=time.monotonic() - began)

    async def _reports(self) -> list[Path]:
        """The JUnit XML that the project's own tools have written."""
        root = self._worktree.path
        if not (globs := report_globs(root, self._config.checks.reports)):
            return []
        wanted = (f":(glob){glob}" for glob in globs)
        found = await self._worktree.git.fields("ls-files", "-z", "--others", "--", *wanted)
        return [root / path for path in found if path.endswith(".xml")]

    async def running_output(self) -> str:
        return self._output.so_far()

    def _new_output(self) -> Output:
        self._output = Output()
        return self._output

    @asynccontextmanager
    async def spawn(self, program: Program) -> AsyncIterator[Process]:
        spec, external_home = self._launcher.spec, None
        needed = [*spec.readable, *toolchains.needed_by(program.argv)]
        async with AsyncExitStack() as stack:
            if external := program.external:
                home = self._sandboxing.project.external_homes / external.name
                external_home = await stack.enter_async_context(
                    ExternalHome.open(home, external.files)
                )
                spec = replace(spec, network=True, persistent_home=home)
                self._sandboxing.settings.install_in_home(spec)
                needed += external_home.readable
            spec = replace(spec, readable=toolchains.readable(spec.env, needed))
            launcher = replace(self._launcher, spec=spec)
            await launcher.share_loopback()  # a browser's MCP server must reach the dev server
            launch = stack.enter_context(launcher.prepare(program.argv, program.env))
            yield await stack.enter_async_context(child.start(launch, external_home))

    async def checkpoint(self) -> str | None:
        if not self.lease:
            return None
        if Limit.FREE_DISK in self._launcher.take_limits_hit():
            await self._skip_large_files(self.lease)
        commit = None
        # Git gives up on a file that changes while it is read. The next checkpoint will have it.
        with suppress(GitError) if self.background.is_busy else nullcontext():
            commit = await uninterruptible(self.lease.commit())
        self._check_disk_space()
        return commit

    async def _skip_large_files(self, lease: Lease) -> None:
        """Committing what a command was stopped for writing would take as much disk again."""
        _, new = await self._worktree.changes()
        root = self._worktree.path
        large = (
            p for p in new if (root / p).is_file() and (root / p).stat().st_size > LAST_WRITE_BYTES
        )
        lease.skip_until_changed(large)
        lease.write()

    async def _would_commit(self, path: str) -> bool:
        if self.lease and self.lease.is_never_committed(path):
            return False
        return await self._worktree.would_commit(path)

    async def _run(self, launcher: Launcher, argv: Sequence[str]) -> Completed:
        done = await launcher.run(argv, self._config.checks.timeout, self._new_output())
        if not (done := launcher.explained(done)).ok:
            self._check_disk_space()  # a full disk must not fail the card
        return replace(done, output=self._relative(without_terminal_codes(done.output)))

    def _relative(self, text: str) -> str:
        """The file tools take relative paths, so a traceback should name files that way too."""
        spec = self._launcher.spec
        return text.replace(f"{spec.worktree}/", "").replace(f"{spec.checkout}/", "")

    def _check_disk_space(self) -> None:
        if shutil.disk_usage(self._worktree.path).free < _NEARLY_FULL_BYTES:
            raise DiskFull(self._worktree.path)

    async def _manifests(self) -> dict[str, bytes]:
        tracked = await self._worktree.git.fields("ls-files", "-z")
        paths = filter(Manifests(self._config.setup).__contains__, tracked)
        return fingerprint(self._worktree.path, filter(self._launcher.spec.is_plain, paths))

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
                [p for p in paths if not is_work(p)] for paths in await self._worktree.changes()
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
