"""Describes one event or tool call in words."""

import json

from board.events import (
    CardChanged,
    CardFinished,
    CardFoundLanded,
    CardGraded,
    CardHeld,
    CardInterrupted,
    CardLanded,
    CardMoved,
    CardOffered,
    CardRestored,
    CardReturned,
    CardSighted,
    CardStarted,
    CardSubmitted,
    CardWithdrawn,
    CheckFinished,
    CheckStarted,
    Compacted,
    ConversationStarted,
    DecisionDropped,
    DecisionMade,
    Event,
    FlakesSeen,
    ForkEnded,
    ModelReplied,
    Notice,
    PlanUpdated,
    RequestChanged,
    RunStarted,
    SessionOpened,
    ToolCalled,
    ToolResult,
    UserMessage,
)
from board.evidence import verdict
from board.messages import ToolCall
from fleet.formatting import count, listed, one_line

_MOVES = {
    CardFinished.type: "finished, and waits to merge",
    CardHeld.type: "held",
    CardInterrupted.type: "stopped, with its work kept",
    CardReturned.type: "handed back",
    CardWithdrawn.type: "left the stack",
    CardRestored.type: "waits to merge, with no need of an agent",
    CardOffered.type: "pushed for a pull request",
}


def headline(event: Event) -> str | None:
    """One line about the event, or None if a person following the run need not see it."""
    match event:
        case RunStarted() if event.models:
            jobs = "as many cards as fit" if event.auto else f"up to {count(event.jobs, 'card')}"
            return f"Running {jobs} at once, on {', '.join(event.models)}."
        case Notice():
            return f"Note: {event.text}"
        case RequestChanged():
            return f"pull request {event.change}: {event.url}"
        case CardLanded():
            how = "had landed before," if isinstance(event, CardFoundLanded) else "landed"
            return f"{how} as {event.commit[:8]}, {verdict(event.grade, is_checked=event.checked)}"
        case FlakesSeen():
            return f"Flaky: {listed(event.tests)} failed, and then passed on the same tree."
        case CardGraded():
            return f"finding: {one_line(event.title)}" if event.title else None
        case CheckStarted(card=None, tree="base"):
            return f"Trying the starting tree: {one_line(event.command)}"
        case CheckFinished(passed=False) if event.card:
            return check_line(event)
        case CardMoved(reason=detail) | CardChanged(title=detail):
            return _card_headline(event, detail)
    return _decision_headline(event) or _agent_headline(event)


def _decision_headline(event: Event) -> str | None:
    match event:
        case DecisionMade():
            whom = f" for the group {event.group}" if event.group else ""
            return f"Decision {event.decision}{whom}: {one_line(event.text)}"
        case DecisionDropped():
            return f"Decision {event.decision} is dropped."
    return None


def _card_headline(event: Event, detail: str | None) -> str | None:
    match event:
        case CardStarted() if event.early_on:
            return f"started early, on the finished work of {listed(event.early_on)}"
        case CardSubmitted() | CardSighted():
            return detail
    move = _MOVES.get(event.type, event.type.removeprefix("card_"))
    return f"{move}: {one_line(detail)}" if detail else move


def _agent_headline(event: Event) -> str | None:
    match event:
        case ToolCalled() if event.decision == "deny":
            return f"{event.tool} refused by {event.rule}"
        case ForkEnded():
            result = {True: "passed", False: "did not pass", None: "was stopped"}[event.passed]
            return f"{result}, and the card continues with it" if event.won else result
        case Compacted():
            return f"{event.how} its older turns: {event.before:,} to {event.after:,} tokens"
        case SessionOpened() if event.loaded:
            return f"{event.agent} has loaded its session"
    return None


def speaker(event: Event) -> str:
    """A prefix that names the event's fork or subtask. Empty for the main conversation."""
    fork = f"fork {event.fork} · " if event.fork else ""
    return f"{fork}{event.aside} · " if event.aside else fork


def check_line(event: CheckFinished) -> str:
    where = " on the merged tree" if event.tree == "merged" else ""
    among = f" of {size} cards" if (size := event.batch_size or len(event.batch)) else ""
    verdict = "passed" if event.passed else "failed"
    return f"check {verdict}{where}{among}: {one_line(event.command)}"


def step(event: Event) -> str | None:
    """What a running card is doing after this event, or None if that has not changed."""
    match event:
        case CardStarted():
            return "preparing"
        case ConversationStarted() | ToolResult() | UserMessage():
            return "thinking"
        case ModelReplied() if event.calls:
            return call_line(event.calls[0])
        case ToolCalled():
            return f"{event.tool} {one_line(event.about)}"
        case CheckStarted():
            return f"checking: {one_line(event.command)}"
        case CardFinished():
            return "waiting to merge"
    return None


def plan_text(event: PlanUpdated) -> str:
    """An external agent's own to-do list."""
    marks = {"completed": "✓", "in_progress": "▶", "pending": "○"}
    return "\n".join(f"{marks[step.status]} {step.text}" for step in event.steps)


def call_line(call: ToolCall) -> str:
    """A tool call on one line: its name and its first argument."""
    first = next(iter((call.values or {}).values()), "")
    return one_line(f"{call.name} {first}", 100)


def call_text(call: ToolCall) -> str:
    """A tool call with its arguments unpacked, so that code reads as code."""
    if (arguments := call.values) is None:
        return f"{call.name} {call.arguments}"
    blocks = {name: value for name, value in arguments.items() if "\n" in str(value)}
    inline = [
        f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in arguments.items() if k not in blocks
    ]
    return "\n".join(
        [" ".join([call.name, *inline]), *(f"{k}:\n{v}".rstrip() for k, v in blocks.items())]
    )
