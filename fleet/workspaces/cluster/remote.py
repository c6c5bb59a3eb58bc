"""The runner's proxies for a workspace on a node, and for its processes."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from mcp_types import CallToolResult

from board.concurrency import uninterruptible
from fleet.git import bundles
from fleet.git.repository import Repository
from fleet.test_results.cases import CheckResult
from fleet.test_results.running import ALL, Selected
from fleet.workspaces import Failure, WorkspaceLost
from fleet.workspaces.cluster.actor import Actor
from fleet.workspaces.cluster.node import CheckpointBundle, Node
from mcp_servers.builtin import relay_server
from mcp_servers.hub.connection import Connection
from mcp_servers.processes import Pipe, Process, Program


@dataclass
class RemoteWorkspace:
    actor: Actor
    repository: Repository
    branch: str | None
    # The branch's tip in the runner's repository.
    head: str
    # Gives the node a commit.
    send: Callable[[str], Awaitable[None]]

    def tools(self, max_chars: int) -> Connection:
        listing = partial(self.actor.call, Node.list_tools, max_chars)

        async def call(name: str, arguments: dict[str, Any]) -> CallToolResult:
            return await self.actor.call(Node.call_tool, max_chars, name, arguments)

        return Connection.in_process("workspace", lambda: relay_server("workspace", listing, call))

    async def set_up(self, *, commit_manifests: bool = False) -> Failure | None:
        return await self.actor.call(Node.set_up, commit_manifests)

    async def changed_files(self) -> list[str]:
        return await self.actor.call(Node.changed_files)

    async def remake_lock(self, path: str) -> Failure | Mapping[str, bytes]:
        return await self.actor.call(Node.remake_lock, path)

    async def check(self, command: str, selected: Selected = ALL) -> CheckResult:
        return await self.actor.call(Node.check, command, selected)

    @asynccontextmanager
    async def beside(self, commit: str) -> AsyncIterator["RemoteWorkspace"]:
        await self.send(commit)
        await self.actor.call(Node.step_aside, commit)
        try:
            yield self
        finally:
            with suppress(WorkspaceLost):
                await uninterruptible(self.actor.call(Node.step_back))

    async def running_output(self) -> str:
        return await self.actor.call(Node.running_output)

    @asynccontextmanager
    async def spawn(self, program: Program) -> AsyncIterator[Process]:
        number, folder, connect_command = await self.actor.call(Node.spawn, program)
        process = _RemoteProcess(self.actor, number, folder, connect_command)
        try:
            yield process
        finally:
            with suppress(WorkspaceLost):
                process.final_stderr = ""
                process.final_stderr = await uninterruptible(self.actor.call(Node.end, number))

    async def checkpoint(self) -> str | None:
        async def fetch() -> str | None:
            return await self._apply(await self.actor.call(Node.checkpoint, self.head))

        return await uninterruptible(fetch())

    async def close(self) -> None:
        """A loss here is ignored, because every checkpoint that counts has been fetched."""
        with suppress(WorkspaceLost):
            await self._apply(await self.actor.call(Node.close, self.head))

    async def _apply(self, checkpoints: CheckpointBundle | None) -> str | None:
        if not (checkpoints and self.branch):
            return None
        await bundles.unpack(self.repository, checkpoints.bundle)
        await self.repository.set_ref(self.branch, checkpoints.head, expected=self.head)
        self.head = checkpoints.head
        return self.head


@dataclass
class _RemotePipe:
    actor: Actor
    number: int
    # Ray does not keep calls in order.
    _writing: asyncio.Lock = field(default_factory=asyncio.Lock, kw_only=True)

    async def read(self) -> bytes:
        return bytes(await self.actor.call(Node.use, self.number, "read"))

    async def write(self, data: bytes) -> None:
        async with self._writing:
            await self.actor.call(Node.use, self.number, "write", data)

    async def finish_writing(self) -> None:
        async with self._writing:
            await self.actor.call(Node.use, self.number, "finish_writing")


@dataclass
class _RemoteProcess(_RemotePipe):
    folder: str
    connect_command: Sequence[str]
    # The end of its standard error, once the process has been stopped.
    final_stderr: str | None = None

    async def accept(self) -> Pipe:
        return _RemotePipe(self.actor, await self.actor.call(Node.accept, self.number))

    async def wait(self) -> int:
        return int(await self.actor.call(Node.use, self.number, "wait"))

    async def stderr_tail(self) -> str:
        if self.final_stderr is not None:
            return self.final_stderr
        return str(await self.actor.call(Node.use, self.number, "stderr_tail"))

    async def login_files(self) -> dict[str, bytes]:
        return dict(await self.actor.call(Node.use, self.number, "login_files"))
