"""The agents. An attempt gives a folder with the agent's work in it, finished or not."""

import asyncio
import json
import os
import signal
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.bug_fixes.suite import FILES, Task
from benchmarks.scheduling.ways import Command, offline_mini
from benchmarks.scratch import FLEET, Scratch, repository

# A CPU may be slower than the defaults allow. The meter's budget ends a task instead.
_NO_TIME_LIMITS = "[limits]\nminutes = 100000\n[models.default]\nstall = 100000\n"


@dataclass(frozen=True)
class Attempt:
    folder: Path
    log: str


@dataclass(frozen=True)
class Fleet:
    """One board has every task, as a user's would. Each card starts from the same commit."""

    project: Scratch
    port: int

    @asynccontextmanager
    async def attempt(self, task: Task, stop: asyncio.Event) -> AsyncIterator[Attempt]:
        (self.project.root / "fleet.toml").write_text(_NO_TIME_LIMITS, "utf-8")
        await self._run("add", task.title, "--id", task.id, "--verify", task.check_command)
        await self._run("run", stop=stop)
        landed = json.loads(await self._run("list", "--json"))[0]["status"] == "done"
        branch = "fleet/integration" if landed else f"fleet/cards/{task.id}"
        if self.project.git("branch", "--list", branch):
            self.project.git("checkout", "-q", "--detach", branch)
        yield Attempt(self.project.root, await self._run("log", task.id))
        self.project.git("checkout", "-q", "--force", "main")
        if landed:
            await self._run("undo", task.id)
        await self._run("rm", task.id)

    async def _run(self, *args: str, stop: asyncio.Event | None = None) -> str:
        env = self.project.env | {"FLEET_BASE_URL": f"http://127.0.0.1:{self.port}/v1"}
        command = Command([*FLEET, *args], self.project.root, env)
        return await _output(command, stop or asyncio.Event(), (0, 1, 3) if stop else (0,))


@dataclass(frozen=True)
class MiniSweAgent:
    python: str
    model: str
    port: int

    @asynccontextmanager
    async def attempt(self, task: Task, stop: asyncio.Event) -> AsyncIterator[Attempt]:
        async with AsyncExitStack() as stack:
            root = stack.enter_context(repository(FILES)).root
            text = f"{task.title}\n\nThis must pass: {task.check_command}"
            given = {"model": self.model, "tasks": [(str(root), text)], "may_fail": True}
            command = await offline_mini(stack, self.python, root, self.port, given)
            yield Attempt(root, await _output(command, stop, (0,)))


async def _output(command: Command, stop: asyncio.Event, allowed: tuple[int, ...]) -> str:
    process = await asyncio.create_subprocess_exec(
        *command.argv,
        cwd=command.folder,
        env=command.env,
        stdout=asyncio.subprocess.PIPE,
        process_group=0,
    )
    ended, stopped = asyncio.create_task(process.communicate()), asyncio.create_task(stop.wait())
    try:
        await asyncio.wait([ended, stopped], return_when=asyncio.FIRST_COMPLETED)
    finally:
        stopped.cancel()
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
    output, _ = await ended
    if process.returncode not in allowed and not stop.is_set():
        raise SystemExit(f"The agent stopped with exit code {process.returncode}.")
    return output.decode()
