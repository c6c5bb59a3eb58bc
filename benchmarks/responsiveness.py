"""The real board in a pseudo-terminal: how soon a key is painted, and what it costs when idle.

    python benchmarks/responsiveness.py

A key press counts as painted when the terminal is sent the body of the card that it moves to. The
32 agents are scripted: this process writes their drafts and events, at a fast model's pace.
"""

import asyncio
import fcntl
import os
import pty
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import psutil

from board.cards import Spec
from board.events import ModelReplied, RunStarted, ToolCalled, ToolResult
from board.store import Claim
from board.usage import Spent, Usage
from fleet.api import Fleet
from fleet.live_output import LiveOutputFile
from fleet.runner import lock

CARDS, AGENTS, PRESSES = 1000, 32, 100
TOKENS_A_SECOND, TOKENS_A_REPLY = 30, 60
IDLE_SECONDS = 10
PAINT_TARGET_MS, IDLE_TARGET_PERCENT = 100, 2


class Terminal:
    def __init__(self, handle: int, process: subprocess.Popen[bytes]) -> None:
        self.process = psutil.Process(process.pid)
        self._handle = handle
        self._received = bytearray()
        self._more = asyncio.Event()
        asyncio.get_running_loop().add_reader(handle, self._read)

    def _read(self) -> None:
        self._received += os.read(self._handle, 1 << 16)
        self._more.set()

    async def send(self, keys: bytes, expect: str) -> float:
        """Milliseconds until the text is painted."""
        self._received.clear()
        began = time.perf_counter()
        os.write(self._handle, keys)
        async with asyncio.timeout(60):
            while expect.encode() not in self._received:
                self._more.clear()
                await self._more.wait()
        return (time.perf_counter() - began) * 1000


@contextmanager
def board_in_a_terminal(folder: Path) -> Iterator[Terminal]:
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 200, 0, 0))
    env = {**os.environ, "TERM": "xterm-256color", "COLUMNS": "200", "LINES": "50"}
    command = [sys.executable, "-P", "-m", "fleet"]
    with subprocess.Popen(
        command, cwd=folder, env=env, stdin=theirs, stdout=theirs, stderr=theirs
    ) as process:
        try:
            yield Terminal(ours, process)
        finally:
            asyncio.get_running_loop().remove_reader(ours)
            process.kill()


async def scripted_agent(fleet: Fleet, card_id: str, delay: float) -> None:
    claim = await Claim.take(fleet.store, await fleet.store.card(card_id))
    assert claim
    output, usage = LiveOutputFile.of(fleet.project, card_id), Usage(5000, 4500, TOKENS_A_REPLY)
    await asyncio.sleep(delay)
    while True:
        for _ in range(TOKENS_A_REPLY):
            output.add("word ")
            await asyncio.sleep(1 / TOKENS_A_SECOND)
        output.clear()
        async with claim.write() as tx:
            await tx.record(ModelReplied("", [], "scripted", "", usage, card=card_id))
            await tx.update(claim.card, spent=claim.card.spent + Spent(usage))
        await claim.store.record(ToolCalled("read", "workspace", "a.py", "allow", "", card=card_id))
        await claim.store.record(
            ToolResult("c", "read", False, False, text="x" * 4000, card=card_id)
        )


async def churn(fleet: Fleet) -> None:
    """A change to some card each second, which makes the board read them all again."""
    while True:
        await fleet.prioritise(f"c{CARDS - 1}", -1)
        await asyncio.sleep(1)


@asynccontextmanager
async def agents_at_work(fleet: Fleet) -> AsyncIterator[None]:
    with lock.exclusive(fleet.project):
        await fleet.store.record(RunStarted(os.getpid(), ["scripted"], [], AGENTS))
        agents = [scripted_agent(fleet, f"c{500 + n}", 2 * n / AGENTS) for n in range(AGENTS)]
        load = asyncio.gather(*agents, churn(fleet))
        await asyncio.sleep(3)
        yield
        assert not load.done()
        load.cancel()
        await asyncio.wait([load])
        load.exception()


@asynccontextmanager
async def full_board(folder: Path) -> AsyncIterator[Fleet]:
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    async with Fleet.open(folder) as fleet:
        async with fleet.store.write() as tx:
            for number in range(CARDS):
                await tx.add(
                    Spec(f"Make the thing number {number} work", f"body {number}."), f"c{number}"
                )
        yield fleet


async def paint_times(terminal: Terminal, first: int) -> list[float]:
    times = []
    for number in range(first + 1, first + PRESSES + 1):
        times.append(await terminal.send(b"j", f"body {number}."))
        await asyncio.sleep(0.1)
    return sorted(times)


async def measure(fleet: Fleet, terminal: Terminal) -> tuple[float, list[float], list[float]]:
    await terminal.send(b"", f"Ready {CARDS}")
    await asyncio.sleep(2)
    terminal.process.cpu_percent()
    await asyncio.sleep(IDLE_SECONDS)
    idle = terminal.process.cpu_percent()
    quiet = await paint_times(terminal, 0)
    async with agents_at_work(fleet):
        return idle, quiet, await paint_times(terminal, PRESSES)


async def main(folder: Path) -> int:
    async with full_board(folder) as fleet:
        with board_in_a_terminal(folder) as terminal:
            idle, quiet, busy = await measure(fleet, terminal)
    print(f"Idle: {idle:.1f}% of a core  (target: under {IDLE_TARGET_PERCENT}%)")
    for name, times in (("no agents", quiet), (f"{AGENTS} agents", busy)):
        p95 = times[len(times) * 95 // 100]
        spread = f"95% {p95:.0f}, worst {times[-1]:.0f}"
        print(f"Key to paint, {name}: median {statistics.median(times):.0f} ms, {spread}")
    ratio = statistics.median(busy) / statistics.median(quiet)
    print(f"Busy is {ratio:.1f} times quiet  (target: under {PAINT_TARGET_MS} ms)")
    return 0 if idle < IDLE_TARGET_PERCENT and p95 < PAINT_TARGET_MS else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(asyncio.run(main(Path(scratch))))
