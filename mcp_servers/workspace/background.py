"""The processes that `bash` leaves running for a card's later commands."""

import asyncio
import itertools
import math
from contextlib import suppress
from dataclasses import dataclass

from board.concurrency import uninterruptible
from mcp_servers.errors import ToolFailure
from mcp_servers.sandbox.launcher import Completed, Launcher
from mcp_servers.sandbox.output import LoggedOutput
from mcp_servers.sandbox.process_tree import ProcessTree

MAX_RUNNING = 8
_POLL_SECONDS = 0.1
_LABEL_CHARS = 60


@dataclass(frozen=True)
class BackgroundProcess:
    number: int
    command: str
    output: LoggedOutput
    task: asyncio.Task[Completed]

    @property
    def label(self) -> str:
        return f"Background process {self.number} (`{self.command[:_LABEL_CHARS]}`)"

    @property
    def log(self) -> str:
        return f'"$TMPDIR/{_log_name(self.number)}"'

    async def wait_for_ports(self, seconds: float) -> list[int]:
        """The ports that it listens on, once it does. None if it ends, or the time is up."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not (await asyncio.wait([self.task], timeout=_POLL_SECONDS))[0]:
                    if (pid := self.output.pid) and (ports := await asyncio.to_thread(_ports, pid)):
                        return ports
        return []


class Background:
    def __init__(self) -> None:
        self._running: dict[int, BackgroundProcess] = {}
        self._numbers = itertools.count(1)
        self._news: list[str] = []

    @property
    def is_busy(self) -> bool:
        return any(not each.task.done() for each in self._running.values())

    async def start(self, launcher: Launcher, command: str) -> BackgroundProcess:
        self._forget_ended()
        if len(self._running) >= MAX_RUNNING:
            raise ToolFailure(f"Too many processes are running. Stop one first. {self._listing()}")
        await launcher.share_loopback()
        number = next(self._numbers)
        try:
            output = LoggedOutput(launcher.spec.temp / _log_name(number))
        except OSError as error:
            raise ToolFailure(f"Its log cannot be made: {error.strerror}. Try again.") from error
        # Models often add an & from habit. Without `wait`, the shell's exit would end the server.
        waiting = f"{command} wait" if command.rstrip().endswith(" &") else command
        task = asyncio.create_task(launcher.shell(waiting, math.inf, output))
        task.add_done_callback(lambda _: output.close())
        self._running[number] = BackgroundProcess(number, command, output, task)
        return self._running[number]

    def forget(self, process: BackgroundProcess) -> None:
        """For one whose end has been reported."""
        self._running.pop(process.number, None)

    async def stop(self, number: int) -> None:
        if process := self._running.pop(number, None):
            await _stop(process)
            self._news.append(f"{process.label} is stopped.")
        else:
            self._news.append(f"There is no background process {number}. {self._listing()}")

    async def stop_all(self, before: str) -> None:
        """`before` names what they must not take part in."""
        self._forget_ended()
        stopped, self._running = list(self._running.values()), {}
        await uninterruptible(asyncio.gather(*map(_stop, stopped)))
        self._news += [
            f"{each.label} was stopped before {before}. If you need it, start it again."
            for each in stopped
        ]

    def take_news(self) -> list[str]:
        """What has happened to the processes since the last call."""
        self._forget_ended()
        news, self._news = self._news, []
        return news

    def _forget_ended(self) -> None:
        for process in [each for each in self._running.values() if each.task.done()]:
            self.forget(process)
            verdict = process.task.result().verdict
            self._news.append(f"{process.label} {verdict}. Its output is in {process.log}.")

    def _listing(self) -> str:
        return (
            " ".join(f"{each.label} is running." for each in self._running.values()) or "None runs."
        )


async def _stop(process: BackgroundProcess) -> None:
    process.task.cancel()
    await uninterruptible(asyncio.wait([process.task]))


def _ports(pid: int) -> list[int]:
    return ProcessTree(pid).listening_ports()


def _log_name(number: int) -> str:
    return f"background-{number}.log"
