"""How to run one external agent, and the errors that it can cause."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from board.concurrency import with_timeout
from board.errors import EnvironmentProblem
from mcp_servers.processes import Process, Spawn
from subagents.model import Meter

_SECONDS_TO_EXIT = 5


class AgentFailure(Exception):
    """The agent crashed, hung or broke the protocol. The message is shown after its name."""


class AgentError(AgentFailure):
    """The agent answered with an error, and is still running."""


@dataclass(frozen=True)
class ExternalAgentSpec:
    name: str
    argv: Sequence[str]
    # Starts a command with the agent's login, in the home folder of that name.
    start: Callable[[Spawn, Sequence[str], str], AbstractAsyncContextManager[Process]]
    # Seconds for which the agent may be silent.
    patience: float
    meter: Meter
    how_to_log_in: str
    # The session mode and options that make the agent ask before it acts.
    mode: str | None
    options: Mapping[str, str]
    # See `ExternalSettings` for these two.
    auth_method: str | None
    tool_prefix: str

    def logged_out(self) -> EnvironmentProblem:
        """This stops the run instead of failing one card, since every card would hit it."""
        return EnvironmentProblem(f"The agent {self.name} is not logged in.", self.how_to_log_in)

    def timed_out(self) -> AgentFailure:
        return AgentFailure(f"said nothing for {self.patience:g} s (its patience), and was stopped")


async def exit_failure(process: Process) -> AgentFailure:
    """Describe how a process ended, once its output has closed."""
    code = await with_timeout(_SECONDS_TO_EXIT, process.wait())
    how = "closed its output" if code is None else f"exited with {code}"
    stderr = await process.stderr_tail()
    return AgentFailure(f"{how}. Its standard error ends:\n{stderr}" if stderr else how)
