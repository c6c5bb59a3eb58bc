"""Puts a person's question to an agent, on a copy of its conversation that is never stored."""

from collections.abc import Sequence
from dataclasses import replace

from board.messages import Message
from mcp_servers.board_server import FINISH
from mcp_servers.hub.output_store import OutputStore
from subagents import prompt
from subagents.conversation import Conversation
from subagents.messages import Reply
from subagents.model import Model, NullOutput
from subagents.text_calls import with_repaired_calls

TRIES = 3

_NO_RESULT = "This call has no result yet."
_NOT_RUN = "Not run."


async def answer(
    model: Model, conversation: Conversation, outputs: OutputStore, question: str
) -> str | None:
    """Returns None if the model only tries to go on with its work. No call of its is run."""
    text, stored = prompt.text("question", question=question), conversation.request(outputs)
    calls = [call.id for call in conversation.open_calls]
    messages = _followed_by(stored.messages, text, calls, _NO_RESULT)
    for _ in range(TRIES):
        added = sum(message.tokens for message in messages[len(stored.messages) :])
        request = replace(
            stored, messages=messages, estimated_tokens=stored.estimated_tokens + added
        )
        reply = with_repaired_calls(await model.complete(request, NullOutput()), stored.prefix)
        if words := _answer_in(reply):
            return words
        calls = [call.id for call in reply.message.calls]
        messages = _followed_by([*messages, reply.message], text, calls, _NOT_RUN)
    return None


def _followed_by(
    messages: Sequence[Message], text: str, open_calls: Sequence[str], result: str
) -> list[Message]:
    """The messages, a result for each open call, and then the text."""
    *earlier, last = *messages, *(Message("tool", result, call_id=each) for each in open_calls)
    # After a user message, some chat templates drop earlier reasoning, and the cache then misses.
    if open_calls or (last.role == "tool" and any(message.reasoning for message in earlier)):
        return [*earlier, replace(last, text=f"{last.text}\n\n{text}")]
    return [*messages, Message("user", text)]


def _answer_in(reply: Reply) -> str:
    if not reply.message.calls:
        return reply.answer
    for call in reply.message.calls:
        if call.name == FINISH:
            return str((call.values or {}).get("summary") or reply.answer).strip()
    return ""
