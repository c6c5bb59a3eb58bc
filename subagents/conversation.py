"""An agent's conversation. It is rebuilt from its journal, so it survives a restart."""

import posixpath
from base64 import b64encode
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Literal, Self

from board.events import (
    CardRetried,
    Compacted,
    ConversationEnded,
    ConversationStarted,
    Event,
    Feedback,
    FeedbackKind,
    GrantUsed,
    Input,
    ModelReplied,
    ToolResult,
    UserMessage,
)
from board.messages import Image, Message, ToolCall
from board.usage import CacheUse
from mcp_servers.board_server import ASK
from mcp_servers.hub.hub import CallResult
from mcp_servers.hub.output_store import OutputStore
from subagents import loop_detection
from subagents.cache_misses import CacheWatch
from subagents.directives import Announcement, Versions, heard_after
from subagents.journal import Journal
from subagents.messages import Prefix, Reply, Request


class Conversation:
    def __init__(self, journal: Journal, prefix: Prefix, fit: Callable[[str], str]) -> None:
        self.journal = journal
        self.prefix = prefix
        self.messages: list[Message] = []
        # The server's last count, and an estimate for what has come since.
        self.tokens = 0
        self.versions = Versions()
        self._fit = fit
        self._watch = CacheWatch()
        self._read_feedback: set[int] = set()
        # The ids of the directives that it has heard.
        self._heard: tuple[str, ...] = ()
        # The files that a person has edited since the agent last read them.
        self._unseen_edits: set[str] = set()
        # A fingerprint of each turn since a person last wrote. Compaction does not change these.
        self._turns: list[str] = []

    @classmethod
    async def open(cls, journal: Journal, prefix: Prefix, fit: Callable[[str], str]) -> Self:
        """Load the conversation, with the prefix that it began with. It is empty until `begin`.

        `fit` shortens long feedback. A person's words are never shortened.
        """
        self = await cls.load(journal, prefix, fit)
        # The built-in agent and an external one cannot continue each other's conversations.
        if self.messages and self.prefix.is_external != prefix.is_external:
            await self.end()
            self = await cls.load(journal, prefix, fit)
        if not self.messages:
            self.prefix = prefix
        return self

    @classmethod
    async def load(cls, journal: Journal, prefix: Prefix, fit: Callable[[str], str]) -> Self:
        """The conversation as it is stored. `prefix` is used only if its own is missing."""
        self = cls(journal, prefix, fit)
        history = await journal.history()
        for event in history:
            if isinstance(event, ConversationStarted):
                self.prefix = await journal.prefix(event.prefix) or prefix
            self._apply(event)
            if isinstance(event, ConversationEnded):
                self._read_feedback -= {
                    e.id for e in history if isinstance(e, Feedback) and e.person
                }
        return self

    async def begin(
        self, opening: str, background: str = "", images: tuple[Image, ...] = ()
    ) -> None:
        """Compaction may drop the background and the images, and never the opening.

        The directives come first, since other cards have the same ones.
        """
        await self.journal.save_prefix(self.prefix)
        known = self.prefix.directives
        event = ConversationStarted(self.prefix.digest, text="", images=images, directives=known)
        self._add_feedback(event, await self._announcements(known))
        event.text = _joined([event.text, background, opening])
        event.verbatim = _joined([event.verbatim, opening])
        await self._save(event)

    @property
    def open_calls(self) -> tuple[ToolCall, ...]:
        """The calls of the last reply that have no result yet."""
        for answered, message in enumerate(reversed(self.messages)):
            if message.role != "tool":
                return message.calls[answered:]
        return ()

    @property
    def is_stuck(self) -> bool:
        return loop_detection.judge(self._turns) is loop_detection.Reaction.STOP

    def would_overwrite_unseen_edits(self, call: ToolCall) -> bool:
        return call.name == "write" and bool(self._unseen_edits_at(call))

    def request(self, outputs: OutputStore) -> Request:
        journal = self.journal
        images = (image for message in self.messages for image in message.images)
        return Request(
            journal.card_id,
            self.prefix,
            tuple(self.messages),
            self.tokens,
            conversation=journal.key,
            is_aside=bool(journal.aside),
            urgency=journal.urgency,
            repeated_turns=loop_detection.repeated_turns(self._turns),
            rewritten=self._watch.compacted or self._watch.rerendered,
            image_data={
                image: b64encode(content).decode()
                for image, content in outputs.images_among(images).items()
            },
        )

    async def unread_feedback(self, *kinds: FeedbackKind) -> list[Feedback]:
        feedback = await self.journal.feedback()
        unread = [each for each in feedback if each.id not in self._read_feedback]
        unread += await self._announcements(self._heard)
        return [each for each in unread if each.kind in kinds]

    async def has_unread_remark(self) -> bool:
        """Whether a person has made a remark that the agent has not been sent yet."""
        return any(event.person for event in await self.unread_feedback(FeedbackKind.REMARK))

    async def add_reply(self, reply: Reply) -> None:
        part = self.prefix.tokens / (self.prefix.tokens + sum(m.tokens for m in self.messages))
        cache = self._watch.explain(reply, part, prefix_changed=self.prefix.changed)
        tokens = reply.computed_tokens(self.tokens, self._watch.seen_tokens)
        self._apply(await self.journal.write_reply(reply, tokens, cache))

    async def add_results(
        self,
        results: Sequence[CallResult],
        commit: str | None = None,
        answers: Sequence[Feedback] = (),
    ) -> None:
        """Answer the open calls in order. `answers` go with the first result.

        Remarks and nudges go with the reply's last result: a user message would make some chat
        templates render earlier turns differently, which empties this card's cache.
        """
        calls = self.open_calls
        events = list(map(_result_event, calls, results))
        if not events:
            return
        self._add_feedback(events[0], answers, _question(calls[0]))
        last = events[-1]
        last.commit = commit
        if len(events) == len(calls):
            last.turn = loop_detection.fingerprint(calls, [(e.text, e.error) for e in events])
            self._add_feedback(last, await self.unread_feedback(FeedbackKind.REMARK))
            if loop_detection.judge([*self._turns, last.turn]) is loop_detection.Reaction.NUDGE:
                last.text += f"\n\n{loop_detection.NUDGE}"
        await self._save(*events)

    async def record_external_reply(self, reply: Reply) -> None:
        """An external agent keeps its own context, so this conversation is only a record."""
        self._apply(await self.journal.write_reply(reply, reply.computed_tokens(0), CacheUse()))

    async def record_external_result(
        self, call: ToolCall, result: CallResult, commit: str | None
    ) -> None:
        await self._save(_result_event(call, result, commit))

    async def add_user_message(self, text: str = "") -> None:
        """Add a user message with the text and any feedback that waits, if there is either."""
        feedback = await self.unread_feedback(FeedbackKind.RESULT, FeedbackKind.REMARK)
        if text or feedback:
            message = UserMessage(text=text)
            self._add_feedback(message, feedback)
            await self._save(message)

    async def use_grant(self) -> bool:
        """Spend a person's permission before the call runs, so that no crash can run it twice."""
        if grants := await self.unread_feedback(FeedbackKind.GRANT):
            await self._save(GrantUsed([grant.id for grant in grants]))
        return bool(grants)

    async def rewrite(
        self, messages: Sequence[Message], tokens: int, how: Literal["pruned", "summarised"]
    ) -> None:
        await self._save(Compacted(how, before=self.tokens, after=tokens, messages=messages))

    async def end(self) -> None:
        """A retry will start a new conversation, and send it all feedback that people gave."""
        await self._save(ConversationEnded())

    async def _announcements(self, heard: Sequence[str]) -> list[Feedback]:
        news = await self.journal.news(heard)
        return [Announcement.of(news)] if news.new or news.lifted else []

    def _add_feedback(self, event: Input, feedback: Sequence[Feedback], question: str = "") -> None:
        """Append the feedback to an event that has not been saved yet."""
        texts = [each.text if each.person else self._fit(each.text) for each in feedback]
        event.text = _joined([event.text, *texts])
        for each in feedback:
            if isinstance(each, Announcement):
                each.note_in(event)
            else:
                event.heard.append(each.id)
        if words := [each.text for each in feedback if each.person]:
            event.verbatim = _joined([event.verbatim, question, *words])

    async def _save(self, *events: Event) -> None:
        await self.journal.write(*events, heard=reduce(heard_after, events, self._heard))
        for event in events:
            self._apply(event)

    def _apply(self, event: Event) -> None:
        self._heard = heard_after(self._heard, event)
        self.versions.apply(event)
        match event:
            case ConversationStarted():
                self.tokens, self._watch = self.prefix.tokens, CacheWatch()
                self._apply_input(event)
            case UserMessage():
                self._apply_input(event)
            case ToolResult():
                self._note_read(event)
                self._apply_input(event, event.turn)
            case ModelReplied():
                self._apply_reply(event)
            case Compacted():
                self.messages = [replace(each, follows_rewrite=True) for each in event.messages]
                self.tokens, self._watch.compacted = event.after, True
            case Feedback():
                self._unseen_edits.update(event.edited)
            case GrantUsed():
                self._read_feedback.update(event.heard)
            case CardRetried():
                self._turns.clear()
            case ConversationEnded():
                self.messages.clear()

    def _apply_reply(self, event: ModelReplied) -> None:
        prompt_tokens, message = event.usage.prompt_tokens or self.tokens, event.message
        self.messages.append(message)
        self.tokens = prompt_tokens + (event.usage.completion_tokens or message.tokens)
        self._watch = CacheWatch(prompt_tokens, event.server)

    def _note_read(self, result: ToolResult) -> None:
        if result.tool == "read" and not result.error and self.open_calls:
            self._unseen_edits -= self._unseen_edits_at(self.open_calls[0])

    def _unseen_edits_at(self, call: ToolCall) -> set[str]:
        path = posixpath.normpath(str((call.values or {}).get("path")))
        if not posixpath.isabs(path):
            return self._unseen_edits & {path}
        # The project's root depends on the sandbox, so an absolute path is known by its end.
        ends = [each for each in self._unseen_edits if path.endswith(f"/{each}")]
        return {max(ends, key=len)} if ends else set()

    def _apply_input(self, event: Input, turn: str = "") -> None:
        self._read_feedback.update(event.heard)
        # Chat Completions takes a result's images only in a user message.
        if isinstance(event, UserMessage) or event.images:
            self._watch.rerendered = any(message.reasoning for message in self.messages)
        if event.verbatim:
            self._turns.clear()
        elif turn:
            self._turns.append(turn)
        self.messages.append(message := event.message)
        self.tokens += message.tokens


def _result_event(call: ToolCall, result: CallResult, commit: str | None = None) -> ToolResult:
    return ToolResult(
        call_id=call.id,
        tool=result.tool or call.name,
        text=result.text,
        error=result.is_error,
        server_failed=result.server_failed,
        commit=commit,
        images=result.images,
    )


def _question(call: ToolCall) -> str:
    """The agent's question, which compaction must keep for the answer to make sense."""
    return f"You asked: {(call.values or {}).get('question')}" if call.name == ASK else ""


def _joined(texts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, texts))
