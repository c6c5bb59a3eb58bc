"""Requests to a model, and its replies."""

import hashlib
import json
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from board.messages import Image, Message
from board.tokens import estimate_tokens
from board.usage import Usage

CALL_ID_CHARS = 9  # Mistral's models take only ids of nine letters and digits


def new_call_id() -> str:
    return secrets.token_hex(CALL_ID_CHARS)[:CALL_ID_CHARS]


@dataclass(frozen=True)
class Prefix:
    """The start of every prompt of a run. The server computes it once for all cards."""

    tools: Sequence[Mapping[str, Any]]
    system: str
    # Whether the prefix differs from the last run's, in which case the cache cannot hold it yet.
    changed: bool = False
    # The ids of the changes to briefs and rules that were made before it was built.
    directives: tuple[str, ...] = ()

    @property
    def is_external(self) -> bool:
        """Whether this is an external agent's prefix. Such an agent brings its own tools."""
        return not self.tools

    def as_json(self) -> dict[str, Any]:
        return {"tools": self.tools, "system": self.system}

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.as_json()).encode()).hexdigest()[:32]

    @cached_property
    def tokens(self) -> int:
        return estimate_tokens(json.dumps(self.tools, ensure_ascii=False) + self.system)


@dataclass(frozen=True, slots=True)
class Request:
    card: str
    prefix: Prefix
    messages: Sequence[Message]
    estimated_tokens: int = 0
    # The limit on the answer, if it is below the model's. A thought gets room beyond it.
    max_tokens: int | None = None
    think_briefly: bool = False
    # Whether only the counts of the prompt's tokens are wanted, and not the reply.
    prefill_only: bool = False
    # The conversation's key. Empty for a one-off request.
    conversation: str = ""
    is_aside: bool = False
    # The length of the chain of cards that wait for this one.
    urgency: int = 0
    # Whether earlier turns were compacted since the last request, or may now render differently.
    rewritten: bool = False
    # How many of the agent's last turns, in a row, have repeated earlier ones.
    repeated_turns: int = 0
    # How many replies in a row have had no call. With each, a call is forced more strictly.
    idle_replies: int = 0
    # The messages' images in base64.
    image_data: Mapping[Image, str] = field(default_factory=dict, repr=False)

    def data_url(self, image: Image) -> str:
        return f"data:{image.media_type};base64,{self.image_data[image]}"

    @property
    def priority(self) -> int | None:
        """For vLLM, where lower goes first. Other clients' requests have 0."""
        return -self.urgency or None


@dataclass(frozen=True, slots=True)
class Source:
    """The server that gave a reply."""

    url: str = ""
    block: int = 1
    # Whether the server had been sent this prefix before, in this run.
    knew_prefix: bool = False
    seconds: float = 0


@dataclass(frozen=True, slots=True)
class Reply:
    message: Message
    usage: Usage = field(default_factory=Usage)
    cost: float | None = None
    # Whether the reply hit `max_tokens`, in which case its last call may be incomplete.
    cut_off: bool = False
    # Whether the limit allowed for a long thought.
    had_thinking_room: bool = False
    # Whether the config's `reasoning_effort` cannot be set lower.
    had_least_effort: bool = False
    source: Source = Source()

    @property
    def answer(self) -> str:
        """The text without its thought, which a server with no reasoning parser leaves in it."""
        text = self.message.text.rpartition("</think>")[2].strip()
        return "" if text.startswith("<think>") else text

    @property
    def is_cut_off_thinking(self) -> bool:
        """Whether the reply ran out of room before the answer began. The thought may be hidden."""
        return self.cut_off and not (self.message.calls or self.answer)

    @property
    def shows_thinking(self) -> bool:
        is_in_text = self.answer != self.message.text.strip()
        return bool(self.message.reasoning) or is_in_text or self.is_cut_off_thinking

    def computed_tokens(self, estimated_prompt: int, seen_before: int = 0) -> int:
        """The tokens that the reply cost, by the estimate if the server did not count.

        If the server reports no cache hit, `seen_before` tokens are taken to have hit anyway.
        """
        usage = self.usage
        prompt = estimated_prompt if usage.prompt_tokens is None else usage.prompt_tokens
        return max(prompt - (usage.cached_tokens or seen_before), 0) + (
            usage.completion_tokens or 0
        )
