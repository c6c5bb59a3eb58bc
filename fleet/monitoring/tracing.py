"""Turns a run's events into spans, under OpenTelemetry's GenAI conventions.

A span gets names and numbers, and never the text of a task, prompt, reply, file or command.
"""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from time import time
from urllib.parse import urlsplit

from opentelemetry.context import Context
from opentelemetry.trace import Span, SpanKind, StatusCode, Tracer, set_span_in_context

from board.cards import Card, State
from board.events import (
    CardFailed,
    CardLanded,
    CardMoved,
    CheckFinished,
    Event,
    ModelReplied,
    RunAborted,
    RunFinished,
    RunStarted,
    ToolCalled,
    ToolResult,
)
from board.store import Store
from fleet.config.roles import BUILD
from fleet.reports.spans import Activity, Log

_Attributes = Mapping[str, str | int | float | None]
# A model can invent a tool's name, and a command can start with anything.
_NAME = re.compile(r"[\w./-]{1,64}")
# What a card does between its model calls, tool calls and checks.
_STAGES = (Activity.SETUP, Activity.EVIDENCE, Activity.MERGING)
_PROVIDERS = {
    "api.anthropic.com": "anthropic",
    "api.deepseek.com": "deepseek",
    "api.groq.com": "groq",
    "api.mistral.ai": "mistral_ai",
    "api.openai.com": "openai",
    "api.x.ai": "x_ai",
    "generativelanguage.googleapis.com": "gcp.gemini",
}


@dataclass
class _Conversation:
    """The log has no event for the start of a request: that is the time of the event before it."""

    latest: float
    # When each tool was called that has no result yet.
    calls: dict[str, list[float]] = field(default_factory=dict)


@dataclass
class _Work:
    """A card's work, from its start until it lands, fails or has to wait."""

    span: Span
    start: CardMoved
    # By fork and side conversation.
    conversations: dict[tuple[int | None, str | None], _Conversation] = field(default_factory=dict)
    latest: float = 0


class RunTrace:
    """Each span ends as soon as the log shows it, so a long run can be watched."""

    def __init__(self, tracer: Tracer, store: Store, parent: Context) -> None:
        self._tracer, self._store = tracer, store
        attributes = {"gen_ai.operation.name": "invoke_workflow", "gen_ai.agent.name": "fleet"}
        self._run = tracer.start_span("invoke_workflow fleet", parent, attributes=attributes)
        self._started: list[Event] = []
        self._at_work: dict[str, _Work] = {}

    async def observe(self, event: Event) -> None:
        work = self._at_work.get(event.card or "")
        match event:
            case RunStarted():
                self._started = [event]
            case RunFinished():
                self._run.set_attribute("process.exit.code", event.exit_code)
                if isinstance(event, RunAborted) and event.error:
                    _mark_failed(self._run, "run_aborted")
            case CheckFinished():
                self._check(event, work.span if work else self._run)
            case CardMoved() if card := await self._store.find(event.card or ""):
                await self._moved(card, event, work)
            case _ if work:
                self._converse(event, work)
        if work:
            work.latest = event.timestamp

    def end(self) -> None:
        for span in (*(work.span for work in self._at_work.values()), self._run):
            span.end(_nanoseconds(time()))

    async def _moved(self, card: Card, move: CardMoved, work: _Work | None) -> None:
        is_at_work = move.status in (State.RUNNING, State.MERGING)
        if work is None and (is_at_work or isinstance(move, CardLanded)):
            work = self._at_work[card.id] = self._begin(card, move)
        if work is None or is_at_work:
            return
        history = await self._store.history(card, after=work.start.id - 1)
        own = [event for event in history if event.id <= move.id]
        for stage in Log([*self._started, *own], {card.id: card}).spans(card):
            if stage.activity in _STAGES:
                name = stage.activity.name.lower()
                self._child(work.span, name, stage.start, {}).end(_nanoseconds(stage.end))
        grade = move.grade if isinstance(move, CardLanded) else None
        outcome = {"fleet.card.status": move.status, "fleet.card.grade": grade and grade.value}
        work.span.set_attributes(_known(outcome))
        if isinstance(move, CardFailed):
            _mark_failed(work.span, "card_failed")
        self._at_work.pop(card.id).span.end(_nanoseconds(move.timestamp))

    def _begin(self, card: Card, move: CardMoved) -> _Work:
        role = card.spec.agent or BUILD
        attributes = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": role,
            "gen_ai.conversation.id": card.id,
            "fleet.card.id": card.id,
            "fleet.card.group": card.spec.group,
        }
        span = self._child(self._run, f"invoke_agent {role}", move.timestamp, attributes)
        return _Work(span, move, latest=move.timestamp)

    def _converse(self, event: Event, work: _Work) -> None:
        own = work.conversations.setdefault((event.fork, event.aside), _Conversation(work.latest))
        match event:
            case ModelReplied():
                self._chat(event, work.span, own.latest)
                own.calls.clear()
            case ToolCalled():
                own.calls.setdefault(event.tool, []).append(event.timestamp)
            case ToolResult():
                called = own.calls.get(event.tool)  # an external agent's own tools bypass the hub
                self._tool(event, work.span, called.pop(0) if called else own.latest)
        own.latest = event.timestamp

    def _chat(self, reply: ModelReplied, parent: Span, start: float) -> None:
        host = urlsplit(reply.server).hostname
        attributes = {
            **_operation("chat", reply),
            "gen_ai.provider.name": _PROVIDERS.get(host or "", host or "unknown"),
            "gen_ai.request.model": reply.model or None,
            "gen_ai.usage.input_tokens": reply.usage.prompt_tokens,
            "gen_ai.usage.cache_read.input_tokens": reply.usage.cached_tokens,
            "gen_ai.usage.output_tokens": reply.usage.completion_tokens,
            "server.address": host,
            "fleet.cost": reply.cost,
            **{f"fleet.cache.{why}": n or None for why, n in asdict(reply.cache).items()},
        }
        span = self._child(
            parent, f"chat {reply.model}".strip(), start, attributes, SpanKind.CLIENT
        )
        span.end(_nanoseconds(reply.timestamp))

    def _tool(self, result: ToolResult, parent: Span, start: float) -> None:
        name = result.tool if _NAME.fullmatch(result.tool) else "unknown"
        attributes = {**_operation("execute_tool", result), "gen_ai.tool.name": name}
        span = self._child(parent, f"execute_tool {name}", start, attributes)
        if result.error:
            _mark_failed(span, "tool_error")
        span.end(_nanoseconds(result.timestamp))

    def _check(self, check: CheckFinished, parent: Span) -> None:
        program = next(iter(check.command.split()), "")
        name = f"check {program}" if _NAME.fullmatch(program) else "check"
        attributes = {
            "fleet.check.tree": check.tree,
            "fleet.check.cards": check.batch_size or None,
            "process.exit.code": check.exit_code,
        }
        span = self._child(parent, name, check.timestamp - check.seconds, attributes)
        if not check.passed:
            _mark_failed(span, "timeout" if check.exit_code is None else "check_failed")
        span.end(_nanoseconds(check.timestamp))

    def _child(
        self,
        parent: Span,
        name: str,
        start: float,
        attributes: _Attributes,
        kind: SpanKind = SpanKind.INTERNAL,
    ) -> Span:
        context = set_span_in_context(parent)
        return self._tracer.start_span(
            name, context, kind, _known(attributes), start_time=_nanoseconds(start)
        )


def _operation(name: str, event: Event) -> _Attributes:
    conversation = "/".join(str(part) for part in (event.card, event.fork, event.aside) if part)
    return {"gen_ai.operation.name": name, "gen_ai.conversation.id": conversation}


def _known(attributes: _Attributes) -> dict[str, str | int | float]:
    return {name: value for name, value in attributes.items() if value is not None}


def _mark_failed(span: Span, kind: str) -> None:
    span.set_status(StatusCode.ERROR)
    span.set_attribute("error.type", kind)


def _nanoseconds(seconds: float) -> int:
    return round(seconds * 1e6) * 1000
