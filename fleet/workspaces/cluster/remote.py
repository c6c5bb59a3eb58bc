"""A workspace on a node, and its processes, as they are used from home."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from mcp_types import CallToolResult

from board.concurrency import uninterruptible
from fleet.git import bundles
from fleet.git.repository import Repository
from fleet.workspaces import Failure, WorkspaceLost
from fleet.workspaces.cluster.actor import Actor
from fleet.workspaces.cluster.node import CheckpointBundle, Node
from mcp_servers.builtin import relay_server
from mcp_servers.hub.connection import Connection
from mcp_servers.processes import Pipe, Process, Program
from mcp_servers.sandbox.launcher import Completed


@dataclass
class RemoteWorkspace:
    actor: Actor
    repository: Repository
    branch: str | None
    # Where the branch is at home.
    head: str

    def tools(self, room: int) -> Connection:
        listing = partial(self.actor.call, Node.list_tools, room)

        async def call(name: str, arguments: dict[str, Any]) -> CallToolResult:
            return await self.actor.call(Node.call_tool, room, name, arguments)

        return Connection.in_process("workspace", lambda: relay_server("workspace", listing, call))

    async def set_up(self, *, commit_manifests: bool = False) -> Failure | None:
        return await self.actor.call(Node.set_up, commit_manifests)

    async def check(self, command: str) -> Completed:
        return await self.actor.call(Node.check, command)

    @asynccontextmanager
    async def spawn(self, program: Program) -> AsyncIterator[Process]:
        number, folder, caller = await self.actor.call(Node.spawn, program)
        process = _RemoteProcess(self.actor, number, folder, caller)
        try:
            yield process
        finally:
            with suppress(WorkspaceLost):
                process.last_words = ""
                process.last_words = await uninterruptible(self.actor.call(Node.end, number))

    async def checkpoint(self) -> str | None:
        async def fetch() -> str | None:
            return await self._take_in(await self.actor.call(Node.checkpoint, self.head))

        return await uninterruptible(fetch())

    async def close(self) -> None:
        """A loss this late takes nothing that has counted, so it is no reason to do work again."""
        with suppress(WorkspaceLost):
            await self._take_in(await self.actor.call(Node.close, self.head))

    async def _take_in(self, parcel: CheckpointBundle | None) -> str | None:
        if not (parcel and self.branch):
            return None
        await bundles.unpack(self.repository, parcel.bundle)
        await self.repository.set_ref(self.branch, parcel.head, expected=self.head)
        self.head = parcel.head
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
    caller: Sequence[str]
    # Its complaints, once it has ended.
    last_words: str | None = None

    async def answer(self) -> Pipe:
        return _RemotePipe(self.actor, await self.actor.call(Node.answer, self.number))

    async def wait(self) -> int:
        return int(await self.actor.call(Node.use, self.number, "wait"))

    async def stderr_tail(self) -> str:
        if self.last_words is not None:
            return self.last_words
        return str(await self.actor.call(Node.use, self.number, "stderr_tail"))

    async def login_files(self) -> dict[str, bytes]:
        return dict(await self.actor.call(Node.use, self.number, "login_files"))
