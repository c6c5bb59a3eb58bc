"""The one place where a process that runs a card's code starts."""

import asyncio
import itertools
import os
import shutil
import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Self

from board.concurrency import with_timeout
from mcp_servers.sandbox import hints
from mcp_servers.sandbox.lifetime import running
from mcp_servers.sandbox.limits import Limit, ResourceLimits, Watch
from mcp_servers.sandbox.network import Network
from mcp_servers.sandbox.output import Output
from mcp_servers.sandbox.spec import Launch, Sandbox, SandboxSpec
from mcp_servers.sandbox.unconfined import Unconfined

SHELL = "bash" if shutil.which("bash") else "sh"
_WATCH_SECONDS = 0.25
_KILLED = 128 + signal.SIGKILL

_slots_in_use: set[int] = set()


@dataclass(frozen=True, slots=True)
class Completed:
    """`exit_code` is None for a command that was stopped at its time limit."""

    exit_code: int | None
    output: str
    # The limit, other than time, that ended it.
    exceeded: Limit | None = None

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    @property
    def verdict(self) -> str:
        if self.exceeded:
            return f"was stopped at limits.{self.exceeded}"
        return "timed out" if self.exit_code is None else f"exited with {self.exit_code}"

    def with_notes(self, *notes: str) -> Self:
        """Add what fleet has to say about the command to its output."""
        lines = filter(None, [self.output, *(f"[{note}]" for note in notes)])
        return replace(self, output="\n".join(lines))


@dataclass(frozen=True, slots=True)
class Launcher:
    sandbox: Sandbox
    spec: SandboxSpec
    network: Network = field(default_factory=lambda: Network(Unconfined()))
    limits: ResourceLimits = field(default_factory=ResourceLimits)
    _limits_hit: set[Limit] = field(default_factory=set)

    def take_limits_hit(self) -> set[Limit]:
        """The limits that have stopped a command since the last call."""
        hit = set(self._limits_hit)
        self._limits_hit.clear()
        return hit

    async def share_loopback(self) -> None:
        """Let the commands that start from now on reach each other's servers."""
        if not self.spec.network:
            await self.network.open()

    @contextmanager
    def prepare(
        self, argv: Sequence[str], env: Mapping[str, str] | None = None
    ) -> Iterator[Launch]:
        """A confined launch, with a FLEET_SLOT number that is reserved until the block ends."""
        slot = next(
            number
            for number in itertools.count(self.spec.first_slot)
            if number not in _slots_in_use
        )
        launch = self.sandbox.confine(argv, self.network.applied_to(self.spec))
        _slots_in_use.add(slot)
        try:
            yield replace(launch, env={**launch.env, **(env or {}), "FLEET_SLOT": str(slot)})
        finally:
            _slots_in_use.remove(slot)
            for handle in launch.handles:
                os.close(handle)

    async def run(
        self, argv: Sequence[str], timeout: float, output: Output | None = None
    ) -> Completed:
        """Run a command. All of its processes are stopped before this returns or raises."""
        # Without CI, test runners may watch for changes. With it, installers freeze lock files.
        is_as_given = self.spec.installing or "CI" in self.spec.env
        with (
            self.prepare(argv, None if is_as_given else {"CI": "1"}) as launch,
            self.limits.watch(self.spec.worktree) as watch,
        ):
            limited = replace(launch, argv=[*watch.enter, *launch.argv])
            done = await _run(limited, timeout, output or Output(), watch)
        if not done.exceeded:
            return done
        self._limits_hit.add(done.exceeded)
        return done.with_notes(self.limits.explain(done.exceeded))

    async def shell(self, command: str, timeout: float, output: Output | None = None) -> Completed:
        return self.explained(await self.run([SHELL, "-c", command], timeout, output))

    def explained(self, done: Completed) -> Completed:
        """If a command failed for something that the sandbox keeps from it, say so."""
        refusals = self.network.take_refusals()
        if done.ok:
            return done
        spec = self.network.applied_to(self.spec)
        confined = not isinstance(self.sandbox, Unconfined)
        return done.with_notes(*refusals, *hints.explain(done.output, spec, confined=confined))


async def _run(launch: Launch, timeout: float, output: Output, watch: Watch) -> Completed:
    stdio = {"stdin": asyncio.subprocess.DEVNULL, "stderr": asyncio.subprocess.STDOUT}
    async with running(launch, output, output.closed, **stdio) as process:
        exceeded = await with_timeout(timeout, _until_ended(output, watch, process.get_pid()))
        exit_code = process.get_returncode() if output.closed.is_set() else None
    exceeded = exceeded or watch.hit_in_cgroup()
    return Completed(_KILLED if exceeded else exit_code, output.text(), exceeded)


async def _until_ended(output: Output, watch: Watch, pid: int) -> Limit | None:
    """Wait until the command ends, or goes over a limit."""
    while True:
        with suppress(TimeoutError):
            await asyncio.wait_for(output.closed.wait(), _WATCH_SECONDS)
            return None
        if exceeded := await asyncio.to_thread(watch.exceeded, pid):
            return exceeded
