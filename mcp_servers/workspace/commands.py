"""The `bash` tool."""

from collections.abc import Callable
from dataclasses import dataclass

from mcp_servers.builtin import ToolFailure
from mcp_servers.sandbox.launcher import Launcher

MAX_COMMAND_SECONDS = 1800
_MAX_COMMAND_BYTES = 100_000


@dataclass(frozen=True)
class Commands:
    _launcher: Callable[[], Launcher]

    async def bash(self, command: str, timeout: int = 120) -> str:
        """Run a shell command in the project's root. Nothing stays running after it."""
        if "\0" in command or len(command.encode()) > _MAX_COMMAND_BYTES:
            raise ToolFailure(
                "The command is too long, or holds a NUL. Put data in files with write."
            )
        seconds = min(max(timeout, 1), MAX_COMMAND_SECONDS)
        done = await self._launcher().shell(command, seconds)
        if done.exit_code is None:
            raise ToolFailure(
                f"{done.output}\n[Stopped after {seconds} s. Raise timeout, or do less.]"
            )
        if not done.ok:
            raise ToolFailure(f"{done.output}\n[exit code {done.exit_code}]".lstrip("\n"))
        return done.output or "[no output]"
