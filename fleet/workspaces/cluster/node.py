"""What an actor does for the runner. It has one workspace open at a time."""

import itertools
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from typing import Any

from mcp_types import CallToolResult, Tool

from board.errors import FleetError
from fleet.git import bundles
from fleet.os_errors import translated_os_errors
from fleet.test_results.cases import CheckResult
from fleet.test_results.running import Selected
from fleet.workspaces import Failure
from fleet.workspaces.cluster.node_config import NodeConfig
from fleet.workspaces.cluster.node_repository import NodeRepository
from fleet.workspaces.local import LocalWorkspace
from fleet.workspaces.machine import LocalWorkspaces
from fleet.workspaces.pool import clear_abandoned, clear_external_homes
from mcp_servers.hub.connection import Connection
from mcp_servers.processes import Program
from mcp_servers.redaction import Redactor


@dataclass(frozen=True, slots=True)
class CheckpointBundle:
    """The checkpoints that the runner does not have yet."""

    head: str
    bundle: bytes


@dataclass(frozen=True, slots=True)
class Raised:
    """An error for the user goes back as a value, since Ray would wrap it in its own."""

    error: FleetError


class Node:
    _clone: NodeRepository
    _workspaces: LocalWorkspaces
    _bases: Mapping[str, str]
    _workspace: LocalWorkspace | None = None

    def __init__(self) -> None:
        self._until_stopped = AsyncExitStack()
        self._while_open = AsyncExitStack()
        self._while_aside = AsyncExitStack()
        self._tools: dict[int, Connection] = {}
        # Processes and pipes, by the numbers that the runner uses for them.
        self._handles: dict[int, Any] = {}
        self._process_stacks: dict[int, AsyncExitStack] = {}
        self._numbers = itertools.count()

    async def do(self, method: str, *args: object) -> object:
        try:
            with translated_os_errors():
                return await getattr(self, method)(*args)
        except FleetError as error:
            return Raised(error)

    async def start(self, node_config: NodeConfig, first_slot: int) -> list[str]:
        """Set up this node's repository and sandbox. Returns notices for the user."""
        redactor = Redactor(dict.fromkeys(node_config.secret_names, ""))
        async with NodeRepository.open(node_config) as self._clone:
            left_over = await clear_abandoned(self._clone)
            clear_external_homes(self._clone)
            starting = LocalWorkspaces.start(
                self._clone, node_config.config, redactor, self._base_refs
            )
            workspaces = await self._until_stopped.enter_async_context(starting)
        sandboxing = node_config.applied_to(
            workspaces.sandboxing, workspaces.pool.folder / "copied"
        )
        self._workspaces = replace(
            workspaces,
            sandboxing=replace(sandboxing, first_slot=first_slot),
            views=replace(workspaces.views, tags=node_config.tags),
        )
        limits = sandboxing.limits
        in_force = [f"On a node, {limits.describe()}."] if limits.memory or limits.processes else []
        return [*left_over, *sandboxing.notices, *in_force]

    async def stop(self) -> None:
        await self._until_stopped.aclose()

    async def tips_if_lacking(self, wanted: Sequence[str]) -> list[str] | None:
        return None if await self._clone.has(wanted) else await self._clone.tips()

    async def receive(self, bundle: bytes, commit: str) -> None:
        await bundles.unpack(self._clone.repository, bundle)
        await self._clone.remember(commit)

    async def open(
        self, commit: str, branch: str | None, start: str | None, bases: Mapping[str, str]
    ) -> None:
        self._bases = bases
        repository, stack = self._clone.repository, self._while_open
        if branch:
            # Use a ref per actor: one that was presumed lost may still write to the old ref.
            branch = f"{branch}@{self._workspaces.pool.folder.name}"
            await repository.set_ref(branch, commit)
            stack.push_async_callback(repository.git.try_run, "update-ref", "-d", branch)
        self._workspace = await stack.enter_async_context(
            self._workspaces.open(commit, branch, start)
        )

    async def close(self, runner_head: str) -> CheckpointBundle | None:
        try:
            await self.step_back()
            await self._while_open.aclose()
            if self._workspace and self._workspace.lease:
                await self._clone.remember(self._workspace.lease.head)
            return await self._bundle_since(runner_head)
        finally:
            self._workspace, self._tools, self._handles, self._process_stacks = None, {}, {}, {}

    async def checkpoint(self, runner_head: str) -> CheckpointBundle | None:
        await self._open_workspace.checkpoint()
        return await self._bundle_since(runner_head)

    async def set_up(self, commit_manifests: bool) -> Failure | None:
        return await self._open_workspace.set_up(commit_manifests=commit_manifests)

    async def changed_files(self) -> list[str]:
        return await self._open_workspace.changed_files()

    async def remake_lock(self, path: str) -> Failure | Mapping[str, bytes]:
        return await self._open_workspace.remake_lock(path)

    async def check(self, command: str, selected: Selected) -> CheckResult:
        return await self._open_workspace.check(command, selected)

    async def step_aside(self, commit: str) -> None:
        """Until `step_back`, calls go to a clean checkout of the commit."""
        own = self._open_workspace
        self._while_aside.callback(setattr, self, "_workspace", own)
        self._workspace = await self._while_aside.enter_async_context(own.beside(commit))

    async def step_back(self) -> None:
        await self._while_aside.aclose()

    async def running_output(self) -> str:
        return await self._open_workspace.running_output()

    async def list_tools(self, max_chars: int) -> list[Tool]:
        return (await self._server(max_chars).use(lambda client: client.list_tools())).tools

    async def call_tool(
        self, max_chars: int, name: str, arguments: dict[str, Any]
    ) -> CallToolResult:
        return await self._server(max_chars).use(lambda client: client.call_tool(name, arguments))

    async def spawn(self, program: Program) -> tuple[int, str, Sequence[str]]:
        """The process's number, folder and caller."""
        number = next(self._numbers)
        self._process_stacks[number] = stack = await self._while_open.enter_async_context(
            AsyncExitStack()
        )
        self._handles[number] = process = await stack.enter_async_context(
            self._open_workspace.spawn(program)
        )
        return number, process.folder, process.connect_command

    async def accept(self, process: int) -> int:
        pipe = await self._handles[process].accept()
        self._handles[number := next(self._numbers)] = pipe
        return number

    async def use(self, handle: int, method: str, *args: object) -> Any:
        return await getattr(self._handles[handle], method)(*args)

    async def end(self, process: int) -> str:
        """Stop the process, and return the end of its standard error."""
        await self._process_stacks.pop(process).aclose()
        return str(await self._handles[process].stderr_tail())

    @property
    def _open_workspace(self) -> LocalWorkspace:
        assert self._workspace
        return self._workspace

    async def _base_refs(self) -> Mapping[str, str]:
        return self._bases

    def _server(self, max_chars: int) -> Connection:
        if max_chars not in self._tools:
            self._tools[max_chars] = self._open_workspace.tools(max_chars)
            self._while_open.push_async_callback(self._tools[max_chars].close)
        return self._tools[max_chars]

    async def _bundle_since(self, runner_head: str) -> CheckpointBundle | None:
        lease = self._workspace.lease if self._workspace else None
        if not lease or lease.head == runner_head:
            return None
        head = lease.head
        return CheckpointBundle(
            head, await bundles.pack(self._clone.repository, [head], [runner_head])
        )
