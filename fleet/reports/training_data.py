"""Formats an episode for TRL's trainers, or in the Agent Trajectory Interchange Format (ATIF)."""

from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from board.events import Input, ModelReplied, ToolResult
from fleet.reports.episodes import Episode
from subagents.messages import Prefix

Record = dict[str, Any]


def as_trl(episode: Episode, prefix: Prefix) -> Record:
    messages = [{"role": "system", "content": prefix.system}, *map(_message, episode.turns)]
    return {"messages": messages, "tools": _tools(prefix), **_metadata(episode)}


def as_atif(episode: Episode, prefix: Prefix) -> Record:
    steps: list[Record] = [{"source": "system", "message": prefix.system}]
    for turn in episode.turns:
        if isinstance(turn, ToolResult):
            result = {"source_call_id": turn.call_id, "content": turn.text}
            steps[-1].setdefault("observation", {"results": []})["results"].append(result)
        else:
            source = _agent_step(turn) if isinstance(turn, ModelReplied) else {"source": "user"}
            steps.append({"timestamp": turn.time, "message": turn.text, **source})
    agent = {"name": "fleet", "version": version("fleet-kanban"), "model_name": episode.model}
    return {
        "schema_version": "ATIF-v1.6",
        "session_id": episode.id,
        "agent": agent | {"tool_definitions": _tools(prefix)},
        "steps": [{"step_id": number, **step} for number, step in enumerate(steps, start=1)],
        "extra": _metadata(episode),
    }


FORMATS = {"trl": as_trl, "atif": as_atif}


def _metadata(episode: Episode) -> Record:
    card = episode.card
    return {
        "reward": episode.reward,
        "grade": episode.grade,
        "id": episode.id,
        "card": card.id,
        # All forks of one card are in the same group.
        "group": f"{card.id}-{card.serial}",
        "fork": episode.fork,
        "model": episode.model,
        "compacted": episode.compacted,
    }


def _tools(prefix: Prefix) -> list[Record]:
    return [{"type": "function", "function": tool} for tool in prefix.tools]


def _message(turn: Input | ModelReplied) -> Record:
    if isinstance(turn, ToolResult):
        return {
            "role": "tool",
            "content": turn.text,
            "name": turn.tool,
            "tool_call_id": turn.call_id,
        }
    if isinstance(turn, Input):
        return {"role": "user", "content": turn.text}
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": call.values or {}},
        }
        for call in turn.calls
    ]
    optional = {"reasoning_content": turn.reasoning, "tool_calls": calls}
    return {"role": "assistant", "content": turn.text, **{k: v for k, v in optional.items() if v}}


def _agent_step(turn: ModelReplied) -> Record:
    calls = [
        {"tool_call_id": call.id, "function_name": call.name, "arguments": call.values or {}}
        for call in turn.calls
    ]
    metrics = {name: count for name, count in asdict(turn.usage).items() if count is not None}
    optional = {"reasoning_content": turn.reasoning, "tool_calls": calls, "metrics": metrics}
    return {
        "source": "agent",
        "model_name": turn.model,
        **{k: v for k, v in optional.items() if v},
    }
