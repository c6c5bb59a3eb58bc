"""What an actor does for the runner. It has one workspace open at a time."""

import itertools
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from typing import Any

from mcp_types import CallToolResult, Tool

from board.errors import FleetError
from fleet.git import bundles
from fleet.os_errors import translated_os_errors
from fleet.workspaces import Failure
from fleet.workspaces.cluster.node_config import NodeConfig
from fleet.workspaces.cluster.node_repository import NodeRepository
from fleet.workspaces.local import LocalWorkspace
from fleet.workspaces.machine import LocalWorkspaces
from fleet.workspaces.pool import clear_abandoned, clear_external_homes
from mcp_servers.hub.connection import Connection
from mcp_servers.processes import Program
from mcp_servers.redaction import Redactor
from mcp_servers.sandbox.launcher import Completed


@dataclass(frozen=True, slots=True)
class CheckpointBundle:
    """The checkpoints that home lacks."""

    head: str
    bundle: bytes


@dataclass(frozen=True, slots=True)
class Raised:
    """An error for the user goes back as a value, since Ray would wrap it in its own."""

    error: FleetError


class Node:
    _cache: NodeRepository
    _machine: LocalWorkspaces
    _workspace: LocalWorkspace | None = None

    def __init__(self) -> None:
        self._lifelong = AsyncExitStack()
        self._while_open = AsyncExitStack()
        self._tools: dict[int, Connection] = {}
        # Processes and pipes, by the numbers that home knows them by.
        self._things: dict[int, Any] = {}
        self._endings: dict[int, AsyncExitStack] = {}
        self._numbers = itertools.count()

    async def do(self, method: str, *args: object) -> object:
        try:
            with translated_os_errors():
                return await getattr(self, method)(*args)
        except FleetError as error:
            return Raised(error)

    async def start(self, node_config: NodeConfig, first_slot: int) -> list[str]:
        """Returns notices."""
        redactor = Redactor(dict.fromkeys(node_config.secret_names, ""))
        async with NodeRepository.joining(node_config) as self._cache:
            left_over = await clear_abandoned(self._cache)
            clear_external_homes(self._cache)
            starting = LocalWorkspaces.start(self._cache, node_config.config, redactor)
            machine = await self._lifelong.enter_async_context(starting)
        node_config.unpack_copied(source := machine.pool.folder / "copied")
        self._machine = replace(
            machine,
            shared_paths=replace(machine.shared_paths, copied=node_config.copied, source=source),
            view=replace(machine.view, tags=node_config.tags),
            env={**machine.env, **node_config.env},
            first_slot=first_slot,
        )
        return [*left_over, *machine.notices]

    async def stop(self) -> None:
        await self._lifelong.aclose()

    async def tips_if_lacking(self, wanted: Sequence[str]) -> list[str] | None:
        return None if await self._cache.has(wanted) else await self._cache.tips()

    async def receive(self, bundle: bytes, commit: str) -> None:
        await bundles.unpack(self._cache.repository, bundle)
        await self._cache.remember(commit)

    async def open(self, commit: str, branch: str | None, start: str | None) -> None:
        repository, stack = self._cache.repository, self._while_open
        if branch:
            # An actor that was given up for lost may still be writing to its own.
            branch = f"{branch}@{self._machine.pool.folder.name}"
            await repository.set_ref(branch, commit)
            stack.push_async_callback(repository.git.try_run, "update-ref", "-d", branch)
        self._workspace = await stack.enter_async_context(self._machine.open(commit, branch, start))

    async def close(self, home_has: str) -> CheckpointBundle | None:
        try:
            await self._while_open.aclose()
            if self._workspace and self._workspace.lease:
                await self._cache.remember(self._workspace.lease.head)
            return await self._parcel(home_has)
        finally:
            self._workspace, self._tools, self._things, self._endings = None, {}, {}, {}

    async def checkpoint(self, home_has: str) -> CheckpointBundle | None:
        await self._here.checkpoint()
        return await self._parcel(home_has)

    async def set_up(self, commit_manifests: bool) -> Failure | None:
        return await self._here.set_up(commit_manifests=commit_manifests)

    async def check(self, command: str) -> Completed:
        return await self._here.check(command)

    async def list_tools(self, room: int) -> list[Tool]:
        return (await self._server(room).use(lambda client: client.list_tools())).tools

    async def call_tool(self, room: int, name: str, arguments: dict[str, Any]) -> CallToolResult:
        return await self._server(room).use(lambda client: client.call_tool(name, arguments))

    async def spawn(self, program: Program) -> tuple[int, str, Sequence[str]]:
        """The process's number, folder and caller."""
        number = next(self._numbers)
        self._endings[number] = stack = await self._while_open.enter_async_context(AsyncExitStack())
        self._things[number] = process = await stack.enter_async_context(self._here.spawn(program))
        return number, process.folder, process.caller

    async def answer(self, process: int) -> int:
        pipe = await self._things[process].answer()
        self._things[number := next(self._numbers)] = pipe
        return number

    async def use(self, thing: int, method: str, *args: object) -> Any:
        return await getattr(self._things[thing], method)(*args)

    async def end(self, process: int) -> str:
        """Returns its last complaints."""
        await self._endings.pop(process).aclose()
        return str(await self._things[process].stderr_tail())

    @property
    def _here(self) -> LocalWorkspace:
        assert self._workspace
        return self._workspace

    def _server(self, room: int) -> Connection:
        if room not in self._tools:
            self._tools[room] = self._here.tools(room)
            self._while_open.push_async_callback(self._tools[room].close)
        return self._tools[room]

    async def _parcel(self, home_has: str) -> CheckpointBundle | None:
        lease = self._workspace.lease if self._workspace else None
        if not lease or lease.head == home_has:
            return None
        head = lease.head
        return CheckpointBundle(
            head, await bundles.pack(self._cache.repository, [head], [home_has])
        )
