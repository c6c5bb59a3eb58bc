"""A conversation. It is a reading of its journal, so a restart finds it as it was."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, Self

from board.events import Event, EventType, FeedbackKind
from board.usage import CacheUse, Usage
from mcp_servers.board_server import ASK
from mcp_servers.hub.hub import Result
from subagents import loop_detection
from subagents.cache_misses import CacheWatch
from subagents.journal import Entry, Journal
from subagents.messages import Message, Prefix, Reply, Request, ToolCall


class Conversation:
    def __init__(self, journal: Journal, prefix: Prefix, fit: Callable[[str], str]) -> None:
        self.journal = journal
        self.prefix = prefix
        self.messages: list[Message] = []
        # The server's last count, and an estimate for what has come since.
        self.tokens = 0
        self._fit = fit
        self._watch = CacheWatch()
        self._heard: set[int] = set()
        # A fingerprint of each turn since a person last had a say. Compaction leaves these be.
        self._turns: list[str] = []

    @classmethod
    async def open(cls, journal: Journal, prefix: Prefix, fit: Callable[[str], str]) -> Self:
        """The conversation so far, on the prefix that it began with. It may have yet to begin.

        `fit` cuts feedback to size, unless it is a person's.
        """
        self = cls(journal, prefix, fit)
        history = await journal.history()
        for event in history:
            if event.type is EventType.CONVERSATION_STARTED:
                self.prefix = await journal.prefix(event.data["prefix"])
            self._apply(event.type, event.data)
            if event.type is EventType.CONVERSATION_ENDED:
                self._heard -= {each.id for each in history if each.data.get("person")}
        # Only the built-in agent's has tools, and neither kind can go on with the other's turns.
        if self.messages and bool(self.prefix.tools) != bool(prefix.tools):
            await self.end()
            return await cls.open(journal, prefix, fit)
        if not self.messages:
            self.prefix = prefix
        return self

    async def begin(self, opening: str, background: str = "") -> None:
        """Compaction may drop the background, and never the opening."""
        await self.journal.keep(self.prefix)
        start = {"prefix": self.prefix.digest, "text": _joined([background, opening])}
        await self._save([(EventType.CONVERSATION_STARTED, start | {"verbatim": opening})])

    @property
    def open_calls(self) -> tuple[ToolCall, ...]:
        """The calls of the last reply that have no result yet."""
        for answered, message in enumerate(reversed(self.messages)):
            if message.role != "tool":
                return message.calls[answered:]
        return ()

    @property
    def is_stuck(self) -> bool:
        return loop_detection.judge(self._turns) is loop_detection.Verdict.STOP

    def request(self) -> Request:
        journal = self.journal
        return Request(
            journal.card_id,
            self.prefix,
            tuple(self.messages),
            self.tokens,
            conversation=journal.key,
            is_aside=bool(journal.aside),
            urgency=journal.urgency,
            repeating=loop_detection.is_repeat(self._turns),
            rewritten=self._watch.compacted or self._watch.rerendered,
        )

    async def unheard(self, *kinds: FeedbackKind) -> list[Event]:
        feedback = await self.journal.history(only=EventType.FEEDBACK)
        return [e for e in feedback if e.id not in self._heard and e.data["kind"] in kinds]

    async def owes_a_person(self) -> bool:
        """Whether someone has said something that the agent has yet to hear."""
        return any(event.data["person"] for event in await self.unheard(FeedbackKind.REMARK))

    async def add_reply(self, reply: Reply) -> None:
        part = self.prefix.tokens / (self.prefix.tokens + sum(m.tokens for m in self.messages))
        cache = self._watch.explain(reply, part, prefix_changed=self.prefix.changed)
        self._apply(*await self.journal.write_reply(reply, self.tokens, cache))

    async def add_results(
        self, results: Sequence[Result], commit: str | None = None, answers: Sequence[Event] = ()
    ) -> None:
        """Answer the open calls in order. `answers` go with the first result.

        Remarks and nudges go with the reply's last result: a user message would make some chat
        templates render earlier turns anew, which empties the cache for this card.
        """
        calls = self.open_calls
        entries = list(map(_result_entry, calls, results))
        if not entries:
            return
        entries[0] = self._with_feedback(entries[0], answers, _question(calls[0]))
        entries[-1]["commit"] = commit
        if len(entries) == len(calls):
            turn = loop_detection.fingerprint(
                calls, [(each["text"], each["error"]) for each in entries]
            )
            last = self._with_feedback(entries[-1], await self.unheard(FeedbackKind.REMARK))
            if loop_detection.judge([*self._turns, turn]) is loop_detection.Verdict.NUDGE:
                last["text"] += f"\n\n{loop_detection.NUDGE}"
            entries[-1] = last | {"turn": turn}
        await self._save((EventType.TOOL_RESULT, entry) for entry in entries)

    async def witness_reply(self, reply: Reply) -> None:
        """For an agent that keeps its own context: this one is only the record of it."""
        self._apply(*await self.journal.write_reply(reply, 0, CacheUse()))

    async def witness_result(self, call: ToolCall, result: Result, commit: str | None) -> None:
        await self._save(
            [(EventType.TOOL_RESULT, _result_entry(call, result) | {"commit": commit})]
        )

    async def say(self, text: str = "") -> None:
        """Add a user message with the text and any feedback that waits, if there is either."""
        feedback = await self.unheard(FeedbackKind.RESULT, FeedbackKind.REMARK)
        if text or feedback:
            entry = self._with_feedback({"text": text}, feedback)
            await self._save([(EventType.USER_MESSAGE, entry)])

    async def use_grant(self) -> bool:
        """Spend a person's permission before the call runs, so that no crash can run it twice."""
        if grants := await self.unheard(FeedbackKind.GRANT):
            await self._save([(EventType.GRANT_USED, {"heard": [grant.id for grant in grants]})])
        return bool(grants)

    async def rewrite(self, messages: Sequence[Message], tokens: int, how: str) -> None:
        data = {"how": how, "before": self.tokens, "after": tokens}
        await self._save([(EventType.COMPACTED, data | {"messages": list(map(asdict, messages))})])

    async def end(self) -> None:
        """A retry will start a new conversation, which is told all that people said in this one."""
        await self._save([(EventType.CONVERSATION_ENDED, {})])

    def _with_feedback(
        self, entry: dict[str, Any], feedback: Sequence[Event], question: str = ""
    ) -> dict[str, Any]:
        if not feedback:
            return entry
        said = [(event.data["text"], event.data["person"]) for event in feedback]
        texts = [text if person else self._fit(text) for text, person in said]
        words = [text for text, person in said if person]
        return entry | {
            "text": _joined([entry["text"], *texts]),
            "verbatim": _joined([entry.get("verbatim", ""), question * bool(words), *words]),
            "heard": [*entry.get("heard", ()), *(event.id for event in feedback)],
        }

    async def _save(self, entries: Iterable[Entry]) -> None:
        entries = list(entries)
        await self.journal.write(entries)
        for event, data in entries:
            self._apply(event, data)

    def _apply(self, event: EventType, data: Mapping[str, Any]) -> None:
        self._heard.update(data.get("heard", ()))
        if data.get("verbatim") or event is EventType.CARD_RETRIED:
            self._turns.clear()
        elif "turn" in data:
            self._turns.append(data["turn"])
        match event:
            case EventType.CONVERSATION_STARTED:
                self.tokens, self._watch = self.prefix.tokens, CacheWatch()
                self._append("user", data)
            case EventType.USER_MESSAGE:
                self._watch.rerendered = any(message.reasoning for message in self.messages)
                self._append("user", data)
            case EventType.TOOL_RESULT:
                self._append("tool", data)
            case EventType.REPLY:
                self._append("assistant", data)
                usage = Usage(**data["usage"])
                self.tokens = usage.total or self.tokens
                self._watch = CacheWatch(usage.prompt_tokens or 0, data.get("server", ""))
            case EventType.COMPACTED:
                self.messages = list(map(Message.from_json, data["messages"]))
                self.tokens, self._watch.compacted = data["after"], True
            case EventType.CONVERSATION_ENDED:
                self.messages.clear()

    def _append(self, role: str, data: Mapping[str, Any]) -> None:
        self.messages.append(Message.from_json({**data, "role": role}))
        self.tokens += self.messages[-1].tokens


def _result_entry(call: ToolCall, result: Result) -> dict[str, Any]:
    entry = {"call_id": call.id, "tool": result.tool or call.name, "text": result.text}
    return entry | {"error": result.is_error, "server_failed": result.server_failed}


def _question(call: ToolCall) -> str:
    """An answer means little without it."""
    return f"You asked: {(call.values or {}).get('question')}" if call.name == ASK else ""


def _joined(texts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, texts))
