"""Events in words."""

import json
from typing import Any

from board.events import Event, EventType
from fleet.formatting import count, one_line
from fleet.git.integration import NAME

_MOVES = {
    EventType.CARD_FINISHED: "finished, and waits to merge",
    EventType.CARD_HELD: "held",
    EventType.CARD_INTERRUPTED: "stopped, with its work kept",
    EventType.CARD_RETURNED: "handed back",
}


def headline(event: Event) -> str | None:
    """One line for an event that someone who follows a run should see."""
    data = event.data
    match event.type:
        case EventType.RUN_STARTED if data["models"]:
            jobs = (
                "as many cards as fit"
                if data.get("auto")
                else f"up to {count(data['jobs'], 'card')}"
            )
            return f"Running {jobs} at once, on {', '.join(data['models'])}."
        case EventType.NOTICE:
            return f"Note: {data['text']}"
        case EventType.CARD_LANDED | EventType.CARD_FOUND_LANDED:
            verdict = "verified" if data["checked"] else "unchecked"
            how = (
                f"landed on {NAME}" if event.type is EventType.CARD_LANDED else "had landed before,"
            )
            return f"{how} as {data['commit'][:8]}, {verdict}"
        case EventType.CHECK_STARTED if event.card is None:
            return f"Trying the starting tree: {one_line(data['command'])}"
        case EventType.CHECK_FINISHED if event.card and not data["passed"]:
            return check_line(event)
        case _ if event.type.changes_a_card:
            move = _MOVES.get(event.type, event.type.removeprefix("card_"))
            detail = data.get("reason") or data.get("title")
            return f"{move}: {one_line(detail)}" if detail else move
    return _agent_news(event)


def _agent_news(event: Event) -> str | None:
    data = event.data
    match event.type:
        case EventType.TOOL_CALLED if data["decision"] == "deny":
            return f"{data['tool']} refused by {data['rule']}"
        case EventType.FORK_ENDED:
            result = {True: "passed", False: "did not pass", None: "was stopped"}[data["passed"]]
            return f"{result}, and the card goes on with it" if data["won"] else result
        case EventType.COMPACTED:
            return f"{data['how']} its older turns: {data['before']:,} to {data['after']:,} tokens"
        case EventType.SESSION_OPENED if data["loaded"]:
            return f"{data['agent']} has loaded its session"
    return None


def speaker(event: Event) -> str:
    """What goes before an event that is not of the card's one main conversation."""
    return f"fork {event.fork} · " * bool(event.fork) + f"{event.aside} · " * bool(event.aside)


def check_line(event: Event) -> str:
    data = event.data
    where = " on the merged tree" if data["tree"] == "merged" else ""
    among = f" of {len(data['batch'])} cards" if "batch" in data else ""
    verdict = "passed" if data["passed"] else "failed"
    return f"check {verdict}{where}{among}: {one_line(data['command'])}"


def step(event: Event) -> str | None:
    """What a running card is busy with from this event on."""
    match event.type:
        case EventType.CARD_STARTED:
            return "preparing"
        case EventType.CONVERSATION_STARTED | EventType.TOOL_RESULT | EventType.USER_MESSAGE:
            return "thinking"
        case EventType.REPLY if event.data["calls"]:
            return call_line(event.data["calls"][0])
        case EventType.TOOL_CALLED:
            return f"{event.data['tool']} {one_line(event.data['about'])}"
        case EventType.CHECK_STARTED:
            return f"checking: {one_line(event.data['command'])}"
        case EventType.CARD_FINISHED:
            return "waiting to merge"
    return None


def plan_text(event: Event) -> str:
    """An outside agent's own list of what it means to do."""
    marks = {"completed": "✓", "in_progress": "▶", "pending": "○"}
    return "\n".join(f"{marks[step['status']]} {step['text']}" for step in event.data["steps"])


def call_line(call: dict[str, Any]) -> str:
    """A tool call by its first argument."""
    first = next(iter((_arguments(call) or {}).values()), "")
    return one_line(f"{call['name']} {first}", 100)


def call_text(call: dict[str, Any]) -> str:
    """A tool call with its arguments unpacked, so that code reads as code."""
    if (arguments := _arguments(call)) is None:
        return f"{call['name']} {call['arguments']}"
    blocks = {name: value for name, value in arguments.items() if "\n" in str(value)}
    inline = [
        f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in arguments.items() if k not in blocks
    ]
    return "\n".join(
        [" ".join([call["name"], *inline]), *(f"{k}:\n{v}".rstrip() for k, v in blocks.items())]
    )


def _arguments(call: dict[str, Any]) -> dict[str, Any] | None:
    try:
        return dict(json.loads(call["arguments"]))
    except (ValueError, TypeError, RecursionError):
        return None
