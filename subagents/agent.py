"""The `Agent` interface: what an agent is given, and the ways in which its run can end."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Protocol

from mcp_servers.hub.hub import Hub
from mcp_servers.processes import Spawn
from subagents.conversation import Conversation
from subagents.folder_rules import FolderRules
from subagents.model import LiveOutput


async def _never() -> bool:
    return False


@dataclass(frozen=True, slots=True)
class Assignment:
    # This also holds the feedback: a failed check, a conflict, an answer, a person's remark.
    conversation: Conversation
    hub: Hub
    live_output: LiveOutput
    # Commits what has changed, and returns the commit if anything had.
    checkpoint: Callable[[], Awaitable[str | None]]
    # Lets the runner check limits and install dependencies. The agent must not catch its errors.
    between_turns: Callable[[], Awaitable[None]]
    folder_rules: FolderRules = field(default_factory=dict)
    # The part of `between_turns` that is safe while the agent is at work on the files.
    check_limits: Callable[[], None] = lambda: None
    # Starts a process in the workspace. None for a read-only subtask.
    spawn: Spawn | None = None
    # Whether a person has paused the card. An agent with long turns should end this one soon.
    is_paused: Callable[[], Awaitable[bool]] = _never
    # Within this, the output of the workspace's commands goes to `live_output`.
    showing_commands: Callable[[], AbstractAsyncContextManager[None]] = nullcontext


@dataclass(frozen=True, slots=True)
class Finished:
    summary: str


@dataclass(frozen=True, slots=True)
class Asked:
    question: str


@dataclass(frozen=True, slots=True)
class NeedsPermission:
    request: str


@dataclass(frozen=True, slots=True)
class GaveUp:
    reason: str


Outcome = Finished | Asked | NeedsPermission | GaveUp


class Agent(Protocol):
    async def run(self, assignment: Assignment) -> Outcome:
        """Read any feedback that waits in the conversation, and work until there is an outcome."""

    async def aclose(self) -> None:
        """Close whatever the agent keeps between runs, such as its process."""
