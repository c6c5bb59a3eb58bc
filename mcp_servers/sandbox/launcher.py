"""The one place where a process that runs a card's code starts."""

import asyncio
import itertools
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from board.concurrency import with_timeout
from mcp_servers.sandbox.lifetime import running
from mcp_servers.sandbox.spec import Launch, Sandbox, SandboxSpec

KEPT_BYTES = 2_000_000  # at each end of a command's output
_SHELL = "bash" if shutil.which("bash") else "sh"

_slots_in_use: set[int] = set()


@dataclass(frozen=True, slots=True)
class Completed:
    """`exit_code` is None for a command that was stopped at its time limit."""

    exit_code: int | None
    output: str

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    @property
    def verdict(self) -> str:
        return "timed out" if self.exit_code is None else f"exited with {self.exit_code}"


@dataclass(frozen=True, slots=True)
class Launcher:
    sandbox: Sandbox
    spec: SandboxSpec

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
        _slots_in_use.add(slot)
        try:
            launch = self.sandbox.confine(argv, self.spec)
            yield replace(launch, env={**launch.env, **(env or {}), "FLEET_SLOT": str(slot)})
        finally:
            _slots_in_use.remove(slot)

    async def run(self, argv: Sequence[str], timeout: float) -> Completed:
        """Run a command. All of its processes are stopped before this returns or raises."""
        # Without CI, test runners may watch for changes. With it, installers freeze lock files.
        is_as_given = self.spec.installing or "CI" in self.spec.env
        with self.prepare(argv, None if is_as_given else {"CI": "1"}) as launch:
            return await _run(launch, timeout)

    async def shell(self, command: str, timeout: float) -> Completed:
        return await self.run([_SHELL, "-c", command], timeout)


class _Output(asyncio.SubprocessProtocol):
    """Keeps the head and the tail of a process's output, so that memory use is bounded."""

    def __init__(self) -> None:
        self.closed = asyncio.Event()
        self._head = bytearray()
        self._tail = bytearray()
        self._dropped = 0

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        head_space = KEPT_BYTES - len(self._head)
        self._head += data[:head_space]
        self._tail += data[head_space:]
        if (excess := len(self._tail) - KEPT_BYTES) > 0:
            del self._tail[:excess]
            self._dropped += excess

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()

    def text(self) -> str:
        gap = f"\n[… {self._dropped:,} bytes left out …]\n".encode() if self._dropped else b""
        return (self._head + gap + self._tail).decode(errors="replace").strip("\n")


async def _run(launch: Launch, timeout: float) -> Completed:
    output = _Output()
    stdio = {"stdin": asyncio.subprocess.DEVNULL, "stderr": asyncio.subprocess.STDOUT}
    async with running(launch, output, output.closed, **stdio) as process:
        in_time = await with_timeout(timeout, output.closed.wait())
    return Completed(process.get_returncode() if in_time else None, output.text())
