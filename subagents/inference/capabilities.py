"""Sends small test requests to see whether a model calls tools and its server caches prompts."""

import secrets
from dataclasses import dataclass

from board.errors import EnvironmentProblem
from board.messages import Message
from subagents.inference.endpoint import Endpoint
from subagents.messages import Prefix, Reply, Request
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
_PADDING_WORDS = 550  # about 1,100 tokens: hosted APIs cache no shorter prompt


@dataclass(frozen=True)
class CapabilityCheck:
    model: Model
    endpoint: Endpoint

    async def calls_natively(self) -> bool:
        """False if the model writes its calls as text. Raises if it makes no call at all."""
        for task in _TASKS:
            reply = await self._ask(_SYSTEM, task, _REPLY_TOKENS)
            # A model that was still thinking has not shown that it cannot.
            if reply.message.calls or (reply.cut_off and reply.message.reasoning):
                return True
            if recover(reply.message).calls:
                return False
        fix = self.endpoint.kind.tools_fix
        if self.endpoint.tool_choice != "required":
            fix += ' For a small model, set tool_choice = "required" under [models].'
        raise EnvironmentProblem(
            f"{self.model.name} did not call a tool when told to, so it cannot work on a card.",
            fix,
        )

    async def cached_tokens(self) -> int | None:
        """How much of a prompt the server says it has cached, when it is sent a second time."""
        system = f"{_SYSTEM} {secrets.token_hex(4)}{' ok,' * _PADDING_WORDS}"
        replies = [await self._ask(system, _TASKS[0], 16) for _ in range(2)]
        return replies[-1].usage.cached_tokens

    async def _ask(self, system: str, task: str, max_tokens: int) -> Reply:
        request = Request("", Prefix(_TOOLS, system), [Message("user", task)], 0, max_tokens)
        try:
            return await self.model.complete(request, NullOutput())
        except RequestRejected as rejection:
            raise EnvironmentProblem(
                f"{self.model.name} does not take a request with a tool. {rejection}",
                self.endpoint.kind.tools_fix,
            ) from None
