"""An episode as TRL's trainers take it, and in the Agent Trajectory Interchange Format."""

from importlib.metadata import version
from typing import Any

from board.events import Event, EventType
from fleet.reports.episodes import Episode
from subagents.messages import Message, Prefix

Record = dict[str, Any]


def as_trl(episode: Episode, prefix: Prefix) -> Record:
    messages = [{"role": "system", "content": prefix.system}, *map(_message, episode.turns)]
    return {"messages": messages, "tools": _tools(prefix), **_about(episode)}


def as_atif(episode: Episode, prefix: Prefix) -> Record:
    steps: list[Record] = [{"source": "system", "message": prefix.system}]
    for turn in episode.turns:
        if turn.type is EventType.TOOL_RESULT:
            result = {"source_call_id": turn.data["call_id"], "content": turn.data["text"]}
            steps[-1].setdefault("observation", {"results": []})["results"].append(result)
        else:
            who = _agent_step(turn) if turn.type is EventType.REPLY else {"source": "user"}
            steps.append({"timestamp": turn.time, "message": turn.data["text"], **who})
    agent = {"name": "fleet", "version": version("fleet-kanban"), "model_name": episode.model}
    return {
        "schema_version": "ATIF-v1.6",
        "session_id": episode.id,
        "agent": agent | {"tool_definitions": _tools(prefix)},
        "steps": [{"step_id": number, **step} for number, step in enumerate(steps, start=1)],
        "extra": _about(episode),
    }


FORMATS = {"trl": as_trl, "atif": as_atif}


def _about(episode: Episode) -> Record:
    card = episode.card
    return {
        "reward": episode.reward,
        "id": episode.id,
        "card": card.id,
        # The forks of one card share it.
        "group": f"{card.id}-{card.born}",
        "fork": episode.fork,
        "model": episode.model,
        "compacted": episode.compacted,
    }


def _tools(prefix: Prefix) -> list[Record]:
    return [{"type": "function", "function": tool} for tool in prefix.tools]


def _message(turn: Event) -> Record:
    data = turn.data
    if turn.type is EventType.TOOL_RESULT:
        named = {"name": data["tool"], "tool_call_id": data["call_id"]}
        return {"role": "tool", "content": data["text"], **named}
    if turn.type is not EventType.REPLY:
        return {"role": "user", "content": data["text"]}
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": call.values or {}},
        }
        for call in Message.from_json({**data, "role": "assistant"}).calls
    ]
    given = {"reasoning_content": data["reasoning"], "tool_calls": calls}
    return {"role": "assistant", "content": data["text"], **{k: v for k, v in given.items() if v}}


def _agent_step(turn: Event) -> Record:
    calls = [
        {"tool_call_id": call.id, "function_name": call.name, "arguments": call.values or {}}
        for call in Message.from_json({**turn.data, "role": "assistant"}).calls
    ]
    metrics = {name: count for name, count in turn.data["usage"].items() if count is not None}
    given = {"reasoning_content": turn.data["reasoning"], "tool_calls": calls, "metrics": metrics}
    return {
        "source": "agent",
        "model_name": turn.data["model"],
        **{k: v for k, v in given.items() if v},
    }
