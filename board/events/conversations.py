"""Events of an agent's conversation, which is rebuilt from them after a restart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Literal

from board.events.base import Event
from board.evidence import Grade
from board.messages import Image, Message, ToolCall
from board.usage import CacheUse, Usage

# The text of a grant is this, followed by the request that was granted.
APPROVED = "Approved: "


class Input(Event, kw_only=True):
    """Something that the model is sent."""

    text: str
    # The part of the text that compaction must keep: the task, or a person's words.
    verbatim: str = ""
    # The ids of the `Feedback` events that the text includes.
    heard: list[int] = []
    images: tuple[Image, ...] = ()
    # The ids of the directives that the agent has now heard, and of those that no longer bind it.
    directives: tuple[str, ...] = ()
    lifted: tuple[str, ...] = ()
    # The parts of `verbatim` that give a version of a brief or of rules, by what they are about.
    versions: dict[str, str] = {}

    @property
    def message(self) -> Message:
        return Message("user", self.text, verbatim=self.verbatim, images=self.images)


class ConversationStarted(Input):
    type = "conversation_started"
    # The digest of the prompt's shared prefix, which is stored apart.
    prefix: str


class UserMessage(Input):
    type = "user_message"


class ToolResult(Input):
    type = "tool_result"
    call_id: str
    tool: str
    error: bool
    # Whether the tool's MCP server timed out or died.
    server_failed: bool
    # The checkpoint that was committed before this result.
    commit: str | None = None
    # On a turn's last result: the turn's fingerprint, for loop detection.
    turn: str = ""

    @property
    def message(self) -> Message:
        return replace(super().message, role="tool", call_id=self.call_id)


class ModelReplied(Event):
    type = "reply"
    text: str
    calls: Sequence[ToolCall]
    model: str
    reasoning: str
    usage: Usage
    cost: float | None = None
    reasoning_field: str = ""
    reasoning_details: Sequence[Mapping[str, Any]] = ()
    provider_data: dict[str, Any] = {}
    cache: CacheUse = CacheUse()
    # The URL of the server that answered.
    server: str = ""

    @property
    def message(self) -> Message:
        return Message(
            "assistant",
            self.text,
            tuple(self.calls),
            model=self.model,
            reasoning=self.reasoning,
            reasoning_field=self.reasoning_field,
            reasoning_details=self.reasoning_details,
            provider_data=self.provider_data,
        )


class ToolCalled(Event):
    """The permission policy has judged a call."""

    type = "tool_called"
    tool: str
    server: str
    # The call's first argument, which is usually a path or a command.
    about: str
    # "allow", "ask" or "deny", and the rule that says so.
    decision: str
    rule: str


class FeedbackKind(StrEnum):
    """How feedback reaches the agent."""

    RESULT = "result"  # as the result of the call that the agent waits on
    REMARK = "remark"  # added to whatever the agent is sent next
    GRANT = "grant"  # by running the call that the agent waits on


class Feedback(Event):
    """A message that waits for the agent: a failed check, a conflict, an answer or a remark."""

    type = "feedback"
    kind: FeedbackKind
    text: str
    # Whether a person wrote it.
    person: bool = False
    # Whether it hands finished work back for rework.
    setback: bool = False
    # The files that a person has edited, which the agent must read before it writes them.
    edited: list[str] = []


class GrantUsed(Event):
    type = "grant_used"
    heard: list[int]


class Compacted(Event):
    type = "compacted"
    how: Literal["pruned", "summarised"]
    # The conversation's size, in tokens.
    before: int
    after: int
    messages: Sequence[Message]


class ConversationEnded(Event):
    """The conversation cannot go on, so the card's next attempt starts a new one."""

    type = "conversation_ended"


class ForkEnded(Event):
    type = "fork_ended"
    won: bool
    # These two are None for a fork that was stopped because another had won.
    passed: bool | None
    flawless: bool | None
    reason: str | None
    head: str | None
    grade: Grade | None = None


class SessionOpened(Event):
    """An external agent opened an ACP session, or loaded an earlier one."""

    type = "session_opened"
    agent: str
    folder: str
    session: str
    loaded: bool


@dataclass(frozen=True, slots=True)
class PlanStep:
    text: str
    status: Literal["pending", "in_progress", "completed"]


class PlanUpdated(Event):
    """An external agent changed its own to-do list."""

    type = "plan_updated"
    steps: list[PlanStep]
