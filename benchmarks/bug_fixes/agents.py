"""Runs one agent on one task. Each leaves its work in the project's files, finished or not."""

import asyncio
import json
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

from benchmarks.scheduling.ways import Command, offline_mini
from benchmarks.scratch import FLEET, Scratch

_NO_TIME_LIMIT = 100_000


@dataclass(frozen=True)
class Job:
    project: Scratch
    title: str
    check: str
    turns: int
    model: str
    port: int


async def fleet(job: Job, source: Path) -> str:
    """`source` is a checkout of fleet. Returns the card's log."""
    project = job.project
    env = project.env | {
        "PYTHONPATH": str(source),
        "FLEET_BASE_URL": f"http://127.0.0.1:{job.port}/v1",
    }

    async def run(*args: str) -> str:
        return await _output(Command([*FLEET, *args], project.root, env), allowed=(0, 1, 3))

    limits = f"[limits]\nturns = {job.turns}\nminutes = {_NO_TIME_LIMIT}\n"
    (project.root / "fleet.toml").write_text(limits, "utf-8")
    await run("add", job.title, "--id", "fix", "--verify", job.check)
    await run("run")
    log = await run("log", "fix")
    landed = json.loads(await run("list", "--json"))[0]["status"] == "done"
    branch = "fleet/integration" if landed else "fleet/cards/fix"
    if project.git("branch", "--list", branch):
        project.git("checkout", "-q", "--detach", branch)
    return log


async def mini_swe_agent(job: Job, python: str) -> str:
    """Returns how it ended."""
    root, task = job.project.root, f"{job.title}\n\nThis must pass: {job.check}"
    given = {"model": job.model, "tasks": [(str(root), task)], "turns": job.turns}
    async with AsyncExitStack() as stack:
        return await _output(await offline_mini(stack, python, root, job.port, given), allowed=(0,))


async def _output(command: Command, allowed: tuple[int, ...]) -> str:
    process = await asyncio.create_subprocess_exec(
        *command.argv, cwd=command.folder, env=command.env, stdout=asyncio.subprocess.PIPE
    )
    output, _ = await process.communicate()
    if process.returncode not in allowed:
        raise SystemExit(f"The agent stopped with exit code {process.returncode}.")
    return output.decode()
