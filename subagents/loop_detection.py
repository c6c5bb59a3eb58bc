"""Detects an agent that repeats itself, from the fingerprints of its turns. No I/O."""

import hashlib
import json
import re
from collections.abc import Sequence
from enum import Enum, auto

from board.messages import ToolCall

NUDGE = (
    "You are repeating yourself, and get the same result each time. Do something else: read the "
    "error, change the file in another way, or call finish if the task is done."
)
REASON = "it was stuck: after a nudge, it still repeated itself with the same result"

_RECENT_TURNS = 20
_STALE_IN_A_ROW = 2
# Times, addresses and the names of kept outputs differ between runs of one command.
# Each result is searched, and `re` skips ahead quickly only if a pattern has one way to begin.
_NUMBERS = re.compile(r"[0-9](?:\d*+(?:[.:]\d+| ?m?s\b)|(?<=0)x[0-9a-f]+)")
_OUTPUT_NAME = re.compile(r"output:\w+")


class Reaction(Enum):
    GO_ON = auto()
    NUDGE = auto()
    STOP = auto()


def fingerprint(calls: Sequence[ToolCall], results: Sequence[tuple[str, bool]]) -> str:
    """Turns match if they make the same calls with the same results, or get the same errors."""
    parts = []
    for call, (text, is_error) in zip(calls, results, strict=True):
        values, outcome = call.values or {}, _NUMBERS.sub("", _OUTPUT_NAME.sub("", text))
        if is_error and call.name != "bash":  # a failing command may well be doing its job
            parts.append([call.name, outcome.replace(str(values.get("path")), "")])
        else:
            action = {} if call.name == "finish" else values  # each summary is worded differently
            parts.append([call.name, json.dumps(action, sort_keys=True), outcome])
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]


def repeated_turns(turns: Sequence[str]) -> int:
    """How many of the last turns, in a row, each repeat a recent one."""
    end = len(turns)
    while end and turns[end - 1] in turns[max(end - _RECENT_TURNS, 0) : end - 1]:
        end -= 1
    return len(turns) - end


def judge(turns: Sequence[str]) -> Reaction:
    """The verdict on the last turn. A turn is stale when it occurs for the third time."""
    verdict, stale, nudged_at = Reaction.GO_ON, 0, -_RECENT_TURNS
    for index, turn in enumerate(turns):
        stale = stale + 1 if turns[max(index - _RECENT_TURNS, 0) : index].count(turn) >= 2 else 0
        if stale < _STALE_IN_A_ROW:
            verdict = Reaction.GO_ON
        elif index - nudged_at < _RECENT_TURNS:
            verdict = Reaction.STOP
        else:
            verdict, stale, nudged_at = Reaction.NUDGE, 0, index
    return verdict
