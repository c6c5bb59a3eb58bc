"""Turns a conversation into the next prompt for an external agent."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from board.events import FeedbackKind
from board.messages import Message
from mcp_servers.text import cut
from subagents import prompt
from subagents.conversation import Conversation

_GO_ON = "You were interrupted. Check what your last step did, and go on with the task."
_STEP_CHARS = 400
_RECAP_CHARS = 20_000


async def next_prompt(
    conversation: Conversation, *, remembers: bool, sees_images: bool = False, notice: str = ""
) -> Message:
    """Includes unread feedback. An agent that `remembers` earlier turns gets only what is new."""
    has_new_input = notice or await conversation.unread_feedback(
        FeedbackKind.RESULT, FeedbackKind.REMARK
    )
    if has_new_input or conversation.messages[-1].role != "user":
        await conversation.add_user_message(notice if has_new_input else _GO_ON)
    messages = conversation.messages
    new = len(list(takewhile(lambda message: message.role == "user", reversed(messages))))
    if remembers and new < len(messages):
        return Message("user", "\n\n".join(message.text for message in messages[-new:]))
    opening, *turns = messages
    past, latest = turns[:-new], turns[-new:]
    parts = [conversation.prefix.system, opening.text, _recap(past), *(m.text for m in latest)]
    if opening.images and not sees_images:
        parts.append(prompt.text("no_images"))
    text = "\n\n".join(filter(None, parts))
    return Message("user", text, images=opening.images if sees_images else ())


def _recap(turns: Sequence[Message]) -> str:
    """A shortened account of earlier turns. A person's words are kept whole."""
    if not turns:
        return ""
    steps = cut("\n".join(line for turn in turns for line in _recap_lines(turn)), _RECAP_CHARS)
    words = [turn.verbatim for turn in turns if turn.verbatim and turn.verbatim not in steps]
    return "\n\n".join([prompt.text("recap", turns=steps), *words])


def _recap_lines(turn: Message) -> Iterator[str]:
    who = {"user": "You were told", "assistant": "You said", "tool": "It gave"}[turn.role]
    if turn.text.strip():
        yield f"{who}: {cut(turn.text.strip(), _STEP_CHARS)}"
    yield from (
        f"You called: {call.name} {cut(call.arguments, _STEP_CHARS)}" for call in turn.calls
    )
