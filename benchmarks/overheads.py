"""What the hub adds to a tool call, and the sandbox to a command, each beside the bare one.

python benchmarks/overheads.py
"""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from mcp import Client

from mcp_servers.hub import tools
from mcp_servers.hub.connection import Connection
from mcp_servers.hub.hub import Hub
from mcp_servers.hub.output_store import OutputStore
from mcp_servers.hub.toolset import ToolSet
from mcp_servers.permissions.policy import Policy
from mcp_servers.redaction import Redactor
from mcp_servers.sandbox import toolchains
from mcp_servers.sandbox.bubblewrap import Bubblewrap
from mcp_servers.sandbox.fallbacks import Landlock
from mcp_servers.sandbox.launcher import Launcher
from mcp_servers.sandbox.spec import SandboxSpec
from mcp_servers.sandbox.unconfined import Unconfined
from mcp_servers.text import DEFAULT_RESULT_CHARS
from mcp_servers.workspace.server import WorkspaceTools

TARGETS_MS = {"hub": 1, "bubblewrap": 25, "Landlock": 25, "off": 25}

CapabilityCheck = Callable[[], Awaitable[object]]


async def medians(trials: dict[str, CapabilityCheck], rounds: int) -> dict[str, float]:
    """Interleaved, so that a busy moment hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in trials}
    for _ in range(rounds):
        for name, trial in trials.items():
            began = time.perf_counter()
            await trial()
            times[name].append((time.perf_counter() - began) * 1000)
    return {name: statistics.median(each) for name, each in times.items()}


async def tool_calls(cell: SandboxSpec) -> dict[str, float]:
    (cell.worktree / "file.py").write_text("value = compute(first, second)\n" * 60)
    server = WorkspaceTools(lambda: Launcher(Unconfined(), cell), DEFAULT_RESULT_CHARS).server()
    connection = Connection.in_process("workspace", lambda: server)

    async def no_log(*_: object) -> None:
        return None

    toolset, policy = ToolSet(await tools.discover(connection)), Policy(deny=["bash(git push*)"])
    redactor = Redactor({"KEY": "not-in-the-file"})
    outputs = OutputStore(cell.private / "outputs")
    hub = Hub(
        toolset,
        {"workspace": connection},
        policy,
        redactor,
        DEFAULT_RESULT_CHARS,
        outputs,
        frozenset(),
        no_log,
    )
    async with Client(server, validate_tool_results=False) as client:
        trials: dict[str, CapabilityCheck] = {
            "bare": lambda: client.call_tool("read", {"path": "file.py"}),
            "hub": lambda: hub.call("read", '{"path": "file.py"}'),
        }
        times = await medians(trials, 2000)
    await connection.close()
    return times


async def commands(cell: SandboxSpec) -> dict[str, float]:
    async def bare() -> None:
        await (await asyncio.create_subprocess_exec("bash", "-c", "true")).wait()

    def launched(launcher: Launcher) -> CapabilityCheck:
        async def trial() -> None:
            assert (await launcher.shell("true", 60)).ok

        return trial

    sandboxes = filter(None, [Bubblewrap.find(cell.checkout), Landlock.find(), Unconfined()])
    trials = {sandbox.name: launched(Launcher(sandbox, cell)) for sandbox in sandboxes}
    return await medians({"bare": bare, **trials}, 200)


def report(what: str, times: dict[str, float]) -> bool:
    bare, met = times.pop("bare"), True
    print(f"{what}: {bare:.2f} ms bare")
    for name, taken in times.items():
        target = TARGETS_MS.get(name)
        met &= target is None or taken - bare < target
        aim = f"  (target: under {target} ms)" if target else ""
        print(f"  {name:<11} adds {taken - bare:6.2f} ms, {taken / bare:4.1f} times bare{aim}")
    return met


async def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        root, env = Path(scratch), dict(os.environ)
        cell = SandboxSpec(root / "tree", root / "checkout", root, env, toolchains.readable(env))
        for folder in (cell.worktree, cell.checkout, cell.temp, cell.home):
            folder.mkdir()
        met = [report("A read", await tool_calls(cell)), report("A command", await commands(cell))]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
