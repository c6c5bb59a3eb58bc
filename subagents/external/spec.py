"""What it takes to run one outside agent, and the ways in which that goes wrong."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from board.concurrency import with_timeout
from board.errors import EnvironmentProblem
from mcp_servers.processes import Process, Spawn

_SECONDS_TO_EXIT = 5


class AgentFailure(Exception):
    """It crashed, hung or broke the protocol. The text follows the agent's name."""


class AgentError(AgentFailure):
    """It answered with an error, and is still there."""


class Meter(Protocol):
    def check(self) -> None:
        """Raises once the run may spend no more."""

    def add(self, tokens: int, cost: float) -> None: ...


@dataclass(frozen=True)
class ExternalAgentSpec:
    name: str
    argv: Sequence[str]
    # Starts a command with the agent's login, in the home folder of that name.
    start: Callable[[Spawn, Sequence[str], str], AbstractAsyncContextManager[Process]]
    # Seconds for which it may be silent.
    patience: float
    meter: Meter
    how_to_log_in: str
    # What makes a session ask before it acts.
    mode: str | None
    options: Mapping[str, str]

    def logged_out(self) -> EnvironmentProblem:
        """No card's fault, and every card would meet it."""
        return EnvironmentProblem(f"The agent {self.name} is not logged in.", self.how_to_log_in)

    def silent(self) -> AgentFailure:
        return AgentFailure(f"said nothing for {self.patience:g} s (its patience), and was stopped")


async def gone(process: Process) -> AgentFailure:
    """The reason for a process whose output has ended."""
    code = await with_timeout(_SECONDS_TO_EXIT, process.wait())
    how = "closed its output" if code is None else f"exited with {code}"
    said = await process.stderr_tail()
    return AgentFailure(f"{how}. Its standard error ends:\n{said}" if said else how)
