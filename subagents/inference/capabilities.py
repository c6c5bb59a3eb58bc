"""Sends small test requests to see what a model, its chat template and its server can do."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace

from board.errors import EnvironmentProblem
from board.messages import Message, ToolCall
from board.usage import Usage
from subagents.inference.endpoint import Endpoint
from subagents.inference.forcing import Forcing
from subagents.messages import Prefix, Reply, Request, new_call_id
from subagents.model import Model, NullOutput, RequestRejected
from subagents.text_calls import recover

TOOL = "ready"

_TOOLS = [
    {
        "name": TOOL,
        "description": "Say whether you are ready to work.",
        "parameters": {
            "type": "object",
            "properties": {"answer": {"type": "string", "enum": ["yes", "no"]}},
            "required": ["answer"],
        },
    }
]
_SYSTEM = "You are a coding agent. You work by calling tools."
_TASKS = (f'Call the tool {TOOL} with the answer "yes".', f"Reply only with a call of {TOOL}.")
_REPLY_TOKENS = 1024


@dataclass(frozen=True)
class FirstTurn:
    # The task, and the reply with its calls.
    messages: Sequence[Message]
    # False if the model wrote its call as text, which the server did not parse.
    is_native: bool


@dataclass(frozen=True)
class TemplateReport:
    """A field is None if the server's counts of tokens cannot tell."""

    keeps_calls: bool | None
    # How many tokens of a prompt missed the cache once a turn had been added to it.
    changed_tokens: int | None


@dataclass(frozen=True)
class CapabilityCheck:
    model: Model
    endpoint: Endpoint

    async def first_turn(self) -> FirstTurn:
        """Raises if the model makes no call, even when one is forced."""
        idle_replies, was_cut_off_thinking = 0, False
        while idle_replies < len(Forcing):
            task = Message("user", _TASKS[bool(idle_replies)])
            reply = await self._ask(
                _SYSTEM, [task], think_briefly=was_cut_off_thinking, idle_replies=idle_replies
            )
            message = reply.message if reply.message.calls else recover(reply.message)
            if message.calls:
                return FirstTurn([task, message], is_native=bool(reply.message.calls))
            # A thought that was cut off shows nothing yet. The same task then gets more room.
            if reply.is_cut_off_thinking and not was_cut_off_thinking:
                was_cut_off_thinking = True
            else:
                idle_replies += 1
        raise self._makes_no_call(reply)

    async def second_turn(self, first: FirstTurn) -> None:
        """Raises if the server does not take the model's own reply back."""
        results = (Message("tool", "Noted.", call_id=call.id) for call in first.messages[-1].calls)
        await self._count(_SYSTEM, [*first.messages, *results])

    async def cached_tokens(self, system: str) -> int | None:
        """How much of a prompt the server says it has cached, when it is sent a second time."""
        counts = [await self._count(system, [Message("user", _TASKS[0])]) for _ in range(2)]
        return counts[-1].cached_tokens

    def cacheable_system(self) -> str:
        """A system text that is new to the server, and long enough to be cached."""
        tokens = max(self.endpoint.kind.min_cached_tokens, 2 * self.endpoint.block)
        return f"{_SYSTEM} {secrets.token_hex(4)}{self._filler(tokens + 64)}"

    async def template(self, system: str, first: FirstTurn) -> TemplateReport:
        """Only some servers show a rendered prompt, so this goes by their counts of its tokens."""
        (task, reply), block = first.messages, self.endpoint.block
        filler = self._filler(3 * block)
        short, long = ([task, *_turn(reply, answer)] for answer in ("yes", filler))
        conversations = [[task], short, long, [*long, *_turn(reply, "yes")]]
        counts = [await self._count(system, each) for each in conversations]
        opening, with_short, with_long, _ = (each.prompt_tokens or 0 for each in counts)
        if not 0 < opening < with_short:
            return TemplateReport(None, None)
        if not (cached := counts[-1].cached_tokens):
            return TemplateReport(with_long > with_short, None)
        # The last request should hit all of the one before it, except the blocks at its end.
        missed = with_long - cached
        return TemplateReport(with_long > with_short, missed if missed > 2 * block else 0)

    def _filler(self, tokens: int) -> str:
        return " ok," * (min(tokens, (self.model.window or 10**6) // 4) // 2)

    async def _count(self, system: str, messages: Sequence[Message]) -> Usage:
        return (await self._ask(system, messages, prefill_only=True)).usage

    async def _ask(
        self,
        system: str,
        messages: Sequence[Message],
        *,
        think_briefly: bool = False,
        prefill_only: bool = False,
        idle_replies: int = 0,
    ) -> Reply:
        prefix = Prefix(_TOOLS, system)
        tokens = prefix.tokens + sum(message.tokens for message in messages)
        request = Request("", prefix, messages, tokens, _REPLY_TOKENS, think_briefly, prefill_only)
        request = replace(request, idle_replies=idle_replies)
        try:
            return await self.model.complete(request, NullOutput())
        except RequestRejected as rejection:
            what = "the result of its call" if len(messages) > 1 else "a request with a tool"
            raise EnvironmentProblem(
                f"{self.model.name} does not take {what}. {rejection}", self.endpoint.kind.tools_fix
            ) from None

    def _makes_no_call(self, reply: Reply) -> EnvironmentProblem:
        name, endpoint = self.model.name, self.endpoint
        if reply.is_cut_off_thinking:
            lower = (
                "" if endpoint.has_least_effort else " Or lower reasoning_effort under [models]."
            )
            return EnvironmentProblem(
                f"{name} never stopped thinking about a simple task, so it cannot work on a card.",
                f"Serve a larger window.{lower}",
            )
        return EnvironmentProblem(
            f"{name} did not call a tool when told to, so it cannot work on a card.",
            endpoint.kind.tools_fix,
        )


def _turn(like: Message, answer: str) -> list[Message]:
    """A made-up call and its result. It keeps the reply's reasoning, but no signature."""
    call = ToolCall(new_call_id(), TOOL, json.dumps({"answer": answer}))
    reply = replace(like, calls=(call,), reasoning_details=(), provider_data={})
    return [reply, Message("tool", "Noted.", call_id=call.id)]
