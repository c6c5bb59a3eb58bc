"""The `bash` tool."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from mcp_servers.errors import ToolFailure
from mcp_servers.sandbox.launcher import Completed, Launcher
from mcp_servers.sandbox.output import Output
from mcp_servers.workspace import pipelines
from mcp_servers.workspace.background import Background

MAX_COMMAND_SECONDS = 1800
_USUAL_SECONDS = 120
_MAX_COMMAND_BYTES = 100_000
# How long a background process is given to open a port before the agent goes on.
_START_SECONDS = 10


async def _no_notes(_command: str, _result: Completed) -> list[str]:
    return []


@dataclass(frozen=True)
class Commands:
    _launcher: Callable[[], Launcher]
    _background: Background = field(default_factory=Background)
    # What the workspace has to tell the agent after a command.
    _notes_after: Callable[[str, Completed], Awaitable[list[str]]] = _no_notes
    # Lets the workspace watch a command's output as it comes.
    _new_output: Callable[[], Output] = Output

    async def bash(
        self, command: str, timeout: int = _USUAL_SECONDS, background: bool = False, stop: int = 0
    ) -> str:
        """Run a shell command in the project's root. Nothing stays running after it, unless
        `background` is true: use that for a server. `stop`: a background process to end first."""
        if "\0" in command or len(command.encode()) > _MAX_COMMAND_BYTES:
            raise ToolFailure(
                "The command is too long, or holds a NUL. Put data in files with write."
            )
        seconds = seconds_meant(timeout)
        if stop:
            await self._background.stop(stop)
        if background:
            done = await self._start(command, min(seconds, _START_SECONDS))
        else:
            ran = await pipelines.run(self._launcher(), command, seconds, self._new_output())
            done = _never_silent(ran)
        notes = [*await self._notes_after(command, done), *self._background.take_news()]
        if done.exit_code is None:
            notes.append(
                f"Stopped after {seconds} s. Raise timeout (seconds, up to {MAX_COMMAND_SECONDS}), "
                "or do less. For a server, set background to true."
            )
        elif not done.ok:
            notes.append(f"exit code {done.exit_code}")
        text = done.with_notes(*notes).output
        if not done.ok:
            raise ToolFailure(text)
        return text

    async def _start(self, command: str, seconds: int) -> Completed:
        launcher = self._launcher()
        process = await self._background.start(launcher, command)
        ports = await process.wait_for_ports(seconds)
        if process.task.done():
            self._background.forget(process)
            return _never_silent(process.task.result()).with_notes(
                "It has ended, and so has all that it started. To keep a server running, give a "
                "command that stays in the foreground."
            )
        listening = f", and listens on port {', '.join(map(str, ports))}" if ports else ""
        notes = [
            f"Background process {process.number} is running{listening}. For its output: "
            f"tail {process.log}. To end it, call bash with stop={process.number}."
        ]
        if ports and not (launcher.spec.network or any(map(launcher.network.reaches, ports))):
            notes.append("Your commands cannot reach it until permissions.ports lists its port.")
        return Completed(0, process.output.text()).with_notes(*notes)


def seconds_meant(timeout: int) -> int:
    """Some models give milliseconds, and small ones give 0 for an argument that they do not need.

    Whole hours such as 3600 and 7200 are not multiples of 500, so they stay seconds.
    """
    if timeout <= 0:
        return _USUAL_SECONDS
    is_milliseconds = timeout > MAX_COMMAND_SECONDS and timeout % 500 == 0
    return min((timeout + 999) // 1000 if is_milliseconds else timeout, MAX_COMMAND_SECONDS)


def _never_silent(done: Completed) -> Completed:
    """A small model takes a check that passes in silence for one that failed."""
    return done.with_notes("It succeeded, with no output.") if done.ok and not done.output else done
