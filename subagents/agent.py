"""The `Agent` seam: what an agent is given, and the ways in which its run can end."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Protocol

from mcp_servers.hub.hub import Hub
from mcp_servers.processes import Spawn
from subagents.conversation import Conversation
from subagents.folder_rules import FolderRules
from subagents.model import LiveOutput


@dataclass(frozen=True, slots=True)
class Assignment:
    # It holds the feedback too: a failed check, a conflict, an answer, a person's remark.
    conversation: Conversation
    hub: Hub
    live_output: LiveOutput
    # Commits what has changed, and returns the commit if anything had.
    checkpoint: Callable[[], Awaitable[str | None]]
    # The runner's chance to step in. What it raises must be let through.
    between_turns: Callable[[], Awaitable[None]]
    folder_rules: FolderRules = field(default_factory=dict)
    # The part of `between_turns` that is safe while the agent is at work on the files.
    check_limits: Callable[[], None] = lambda: None
    # Starts a process in the workspace. None for one who may only look.
    spawn: Spawn | None = None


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
        """Take up the conversation's feedback, and work until one of the outcomes."""

    async def aclose(self) -> None:
        """End whatever it has kept from one run to the next."""
