"""Shrinks a conversation to fit its window: it drops images, prunes old results, then summarises.

Each compaction empties the card's part of the cache, so it comes late and frees half the space.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Literal

from board.messages import Image, Message
from board.tokens import CHARS_PER_TOKEN
from board.usage import CacheUse
from mcp_servers.hub.output_store import OutputStore
from mcp_servers.text import cut
from subagents import prompt
from subagents.conversation import Conversation
from subagents.messages import Prefix, Reply, Request
from subagents.model import Model, NullOutput, RequestRejected

_REPLY_TOKENS = 8192
_SUMMARY_TOKENS = 1500
_SUMMARY_SLACK_TOKENS = 500
_MIN_BUDGET = 300  # tokens: with less, each turn would need a compaction of its own
_MIN_PRUNED_CHARS = 200
_EXCERPT_CHARS = 400  # how much of each message the summariser sees
_NEARLY_FULL = 0.9  # of the window
_MIN_SCALE = 0.6
_CUT = '[Cut to make room. To see it: read(path="{}")]'


def is_due(tokens: int, window: int | None) -> bool:
    return window is not None and tokens > _limit(window)


@dataclass(frozen=True)
class Compactor:
    conversation: Conversation
    outputs: OutputStore
    summariser: Model

    async def compact(self, window: int | None) -> bool:
        """Returns whether the conversation has shrunk.

        Pass None after the server has refused the conversation as too long. It is then halved.
        """
        conversation = self.conversation
        before, fixed = _size(conversation.messages), conversation.prefix.tokens
        messages = conversation.versions.without_replaced(conversation.messages)
        # Sizes here are estimates, and the server's own count says how far off they are.
        scale = max(conversation.tokens / (fixed + before), _MIN_SCALE)
        kept = _size([Message("user", _verbatim(messages))])
        # The tokens available to the messages that can be shortened.
        budget = int(_limit(window) / scale) - fixed - kept if window else _size(messages) - kept
        if window and budget < _MIN_BUDGET:
            # Some servers truncate a long prompt silently, so do not wait for a refusal.
            return conversation.tokens > _NEARLY_FULL * window and await self.compact(None)
        how: Literal["pruned", "summarised"] = "pruned"
        shorter = _with_fewer_images(messages, budget // 4)
        old, recent = self._split(shorter, budget)
        if _size(shorter) - kept > budget // 2:
            shorter = [*map(self._pruned, old), *recent]
        if _size(shorter) - kept > budget // 2 and len(old) > 1:
            how, shorter = "summarised", [await self._summarised(old, budget // 4), *recent]
        elif _size(shorter) - kept > budget // 2:  # only the opening's background can go
            shorter[0] = replace(old[0], text=old[0].verbatim)
        if _size(shorter) >= before:
            return False
        await conversation.rewrite(shorter, int((fixed + _size(shorter)) * scale), how)
        return True

    def _split(
        self, messages: Sequence[Message], budget: int
    ) -> tuple[list[Message], list[Message]]:
        """Split into old turns, and recent turns that stay.

        A last turn that is too large is shortened, not dropped, since its results are still unread.
        """
        starts = [at for at, message in enumerate(messages) if message.role == "assistant"]
        if start := next((at for at in starts if _size(messages[at:]) <= budget // 4), None):
            return list(messages[:start]), list(messages[start:])
        if not starts or (left := budget // 2 - messages[starts[-1]].tokens) <= 0:
            return list(messages), []
        reply, *results = messages[starts[-1] :]
        share = max(left * CHARS_PER_TOKEN // max(len(results), 1), _MIN_PRUNED_CHARS)
        shortened = (_with_text(each, self.outputs.fit(each.text, share)) for each in results)
        return list(messages[: starts[-1]]), [reply, *shortened]

    def _pruned(self, message: Message) -> Message:
        if message.role != "tool" or len(message.text) - len(message.verbatim) < _MIN_PRUNED_CHARS:
            return message
        path = self.outputs.keep(message.text)
        return _with_text(message, _CUT.format(path))

    async def _summarised(self, old: Sequence[Message], budget: int) -> Message:
        path = self.outputs.keep("\n\n".join(_as_text(message) for message in old))
        tokens = max(min(budget, _SUMMARY_TOKENS), 32)
        summary = cut(await self._summary(old, tokens), tokens * CHARS_PER_TOKEN)
        words = _verbatim(old)
        notes = prompt.text("after_compaction", summary=summary, path=path)
        return Message("user", f"{words}\n\n{notes}", verbatim=words)

    async def _summary(self, old: Sequence[Message], tokens: int) -> str:
        turns = "\n\n".join([old[0].text, *(_as_text(each, _EXCERPT_CHARS) for each in old[1:])])
        # Two characters to a token leave room for the summary, and for text that is dense.
        turns = cut(turns, 2 * max((self.summariser.window or 32_000) - 2 * tokens, tokens))
        task = Message("user", f"{turns}\n\n{prompt.text('summarise', words=tokens // 2)}")
        prefix = Prefix((), prompt.text("summariser"))
        request = Request(
            self.conversation.journal.card_id,
            prefix,
            [task],
            prefix.tokens + task.tokens,
            max_tokens=tokens + _SUMMARY_SLACK_TOKENS,
            think_briefly=True,
        )
        try:
            reply = await self._ask(request)
            if reply.is_cut_off_thinking:  # now that the model is known to think, it gets more room
                reply = await self._ask(request)
        except RequestRejected:
            return _last_calls(old)
        return reply.answer or _last_calls(old)

    async def _ask(self, request: Request) -> Reply:
        reply = await self.summariser.complete(request, NullOutput())
        usage = reply.usage  # every miss of a summary's request counts as caused by compaction
        missed = (
            0 if usage.cached_tokens is None else (usage.prompt_tokens or 0) - usage.cached_tokens
        )
        cache = CacheUse(across_cards=usage.cached_tokens or 0, compaction=missed)
        journal = self.conversation.journal.side_conversation("summary")
        await journal.write_reply(reply, reply.computed_tokens(request.estimated_tokens), cache)
        return reply


def _with_fewer_images(messages: Sequence[Message], budget: int) -> list[Message]:
    """Images that the model has not seen yet stay, as far as the budget goes. One always does."""
    replies = (at for at, message in enumerate(messages) if message.role == "assistant")
    unseen_from = max(replies, default=0)
    unseen = [image for message in messages[unseen_from:] for image in message.images]
    totals = accumulate(image.tokens for image in unseen)
    staying = unseen[: max(sum(total <= budget for total in totals), 1)]
    return [
        _with_images(message, staying if at >= unseen_from else [])
        for at, message in enumerate(messages)
    ]


def _with_images(message: Message, staying: Sequence[Image]) -> Message:
    notes = [_CUT.format(each.path) for each in message.images if each not in staying]
    images = tuple(each for each in message.images if each in staying)
    return replace(message, text="\n".join([message.text, *notes]), images=images)


def _limit(window: int) -> int:
    return window - min(window // 4, _REPLY_TOKENS)


def _size(messages: Iterable[Message]) -> int:
    return sum(message.tokens for message in messages)


def _verbatim(messages: Iterable[Message]) -> str:
    return "\n\n".join(message.verbatim for message in messages if message.verbatim)


def _with_text(message: Message, text: str) -> Message:
    lost = message.verbatim and text != message.text
    return replace(message, text=f"{text}\n\n{message.verbatim}" if lost else text)


def _as_text(message: Message, max_chars: int = 10**9) -> str:
    calls = (f"{call.name} {cut(call.arguments, max_chars)}" for call in message.calls)
    return "\n".join(filter(None, [f"[{message.role}]", cut(message.text, max_chars), *calls]))


def _last_calls(messages: Iterable[Message]) -> str:
    """The fallback when the model gives no summary."""
    calls = [f"{call.name} {call.arguments[:80]}" for each in messages for call in each.calls]
    return "\n".join(["Your last calls were:", *calls[-10:]])
