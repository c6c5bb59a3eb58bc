"""Scripted cards whose replies, results and tool times have the sizes of given conversations."""

import random
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.conversations import Conversation, Turn

# Each of these words is one token.
_WORDS = (
    "the loader calls this before weights are split so I should check how each layer maps its "
    "names and then add a test for that case since it may break when config has no such key"
)
_SOURCES, _SOURCE_BYTES, _BYTES_PER_TOKEN = "sources.txt", 1_000_000, 4.3
# What the chat template and the tool add round a reply's thought, and round a result.
_CALL_TOKENS, _RESULT_TOKENS = 45, 10


@dataclass(frozen=True)
class Step:
    thought: str
    tool: str
    arguments: dict[str, Any]
    tool_seconds: float = 0

    @property
    def text(self) -> str:
        """As a Qwen model would write it."""
        values = "".join(f"<parameter={k}>\n{v}\n</parameter>\n" for k, v in self.arguments.items())
        call = f"<tool_call>\n<function={self.tool}>\n{values}</function>\n</tool_call>"
        return f"{self.thought}\n\n{call}<|im_end|>"


@dataclass(frozen=True)
class Card:
    task: str
    steps: Sequence[Step]

    def in_shell(self) -> "Card":
        """The same card for mini-swe-agent, whose only tool is a shell."""
        submit = {"command": "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"}
        return Card(self.task, [*self.steps[:-1], Step(self.steps[-1].thought, "bash", submit)])


def card(number: int, conversation: Conversation) -> Card:
    dice = random.Random(number)
    *working, last = conversation.turns
    commands = [_command(dice, turn) for turn in working]
    if commands:
        commands[0] += f"; echo done >> notes/{number}"
    steps = [
        Step(_thought(dice, turn), "bash", {"command": command}, turn.tool_seconds)
        for turn, command in zip(working, commands, strict=True)
    ]
    steps.append(Step(_thought(dice, last), "finish", {"summary": "Added and tested."}))
    return Card(f"Task {number}: add limits\n{_prose(dice, conversation.opening)}", steps)


def project_files(cards: int) -> dict[str, str]:
    notes = {f"notes/{number}": "" for number in range(cards)}
    return {_SOURCES: _sources(), "AGENTS.md": _prose(random.Random(0), 2000), **notes}


def _command(dice: random.Random, turn: Turn) -> str:
    size = max(round((turn.result - _RESULT_TOKENS) * _BYTES_PER_TOKEN), 1)
    end = dice.randrange(size, _SOURCE_BYTES)
    return f"sleep {turn.tool_seconds:.1f}; head -c{end} {_SOURCES}|tail -c{size}"


def _thought(dice: random.Random, turn: Turn) -> str:
    return _prose(dice, max(turn.reply - _CALL_TOKENS, 1))


def _prose(dice: random.Random, words: int) -> str:
    return " ".join(dice.choices(_WORDS.split(), k=words))


@cache
def _sources() -> str:
    """Python's standard library, as code to read."""
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
    return "".join(file.read_text("ascii", "ignore") for file in files)[:_SOURCE_BYTES]
