"""The one place where a process that runs a card's code starts."""

import asyncio
import itertools
import os
import shutil
import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Self

from board.concurrency import with_timeout
from mcp_servers.sandbox import hints
from mcp_servers.sandbox.lifetime import running
from mcp_servers.sandbox.limits import Limit, LimitedLaunch, ResourceLimits
from mcp_servers.sandbox.network import Network
from mcp_servers.sandbox.output import Output
from mcp_servers.sandbox.spec import Sandbox, SandboxSpec
from mcp_servers.sandbox.unconfined import Unconfined

SHELL = "bash" if shutil.which("bash") else "sh"
_WATCH_SECONDS = 0.25
_KILLED = 128 + signal.SIGKILL
_KILLED_NOTE = (
    "It was killed. If it did not kill itself, the whole machine may have run out of memory: "
    "try again with fewer workers. A person can lower `jobs` in fleet.toml."
)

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
    ) -> Iterator[LimitedLaunch]:
        """A confined and limited launch. Its FLEET_SLOT number is reserved until the block ends."""
        slot = next(
            number
            for number in itertools.count(self.spec.first_slot)
            if number not in _slots_in_use
        )
        launch = self.sandbox.confine(argv, self.network.applied_to(self.spec))
        _slots_in_use.add(slot)
        try:
            launch = replace(launch, env={**launch.env, **(env or {}), "FLEET_SLOT": str(slot)})
            with self.limits.applied_to(launch) as limited:
                try:
                    yield limited
                finally:
                    self._limits_hit.update(filter(None, [limited.exceeded]))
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
        with self.prepare(argv, None if is_as_given else {"CI": "1"}) as limited:
            return await _run(limited, timeout, output or Output())

    async def shell(self, command: str, timeout: float, output: Output | None = None) -> Completed:
        return self.explained(await self.run([SHELL, "-c", command], timeout, output))

    def explained(self, done: Completed) -> Completed:
        """If a command failed for something that the sandbox keeps from it, say so."""
        refusals = self.network.take_refusals()
        if done.ok:
            return done
        spec = self.network.applied_to(self.spec)
        confined = not isinstance(self.sandbox, Unconfined)
        killed = _KILLED_NOTE if done.exit_code == _KILLED and not done.exceeded else None
        causes = hints.explain(done.output, spec, confined=confined)
        return done.with_notes(*refusals, *causes, *filter(None, [killed]))


async def _run(limited: LimitedLaunch, timeout: float, output: Output) -> Completed:
    stdio = {"stdin": asyncio.subprocess.DEVNULL, "stderr": asyncio.subprocess.STDOUT}
    async with running(limited.launch, output, output.closed, **stdio) as process:
        await with_timeout(timeout, limited.watch(process.get_pid(), output.closed, _WATCH_SECONDS))
        exit_code = process.get_returncode() if output.closed.is_set() else None
    if limited.exceeded:
        return Completed(_KILLED, output.text(), limited.exceeded).with_notes(limited.explanation)
    return Completed(exit_code, output.text())
