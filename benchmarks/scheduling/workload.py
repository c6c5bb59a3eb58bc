"""Scripted cards that read Python's standard library. A card's steps depend on its number alone."""

import random
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, count
from pathlib import Path
from typing import Any

_WORDS = (
    "the loader calls this before weights are split so I should check how each layer maps its "
    "names and then add a test for that case since it may break when config has no such key"
)
_LEAST_FILE_BYTES = 25_000
# For choosing the number of cards. The report gives the true sizes.
_BYTES_PER_TOKEN, _TOKENS_PER_TURN = 4.1, 170


@dataclass(frozen=True)
class Step:
    thought: str
    tool: str
    arguments: dict[str, Any]

    @property
    def text(self) -> str:
        """As a Qwen model would write it."""
        values = "".join(f"<parameter={k}>\n{v}\n</parameter>\n" for k, v in self.arguments.items())
        call = f"<tool_call>\n<function={self.tool}>\n{values}</function>\n</tool_call>"
        return f"{self.thought}\n\n{call}<|im_end|>"


Card = Sequence[Step]


@dataclass(frozen=True)
class Workload:
    """Each pair is the least and the most."""

    turns: tuple[int, int]
    lines: tuple[int, int]  # for each read
    test_seconds: tuple[float, float]

    def card(self, number: int) -> Card:
        dice = random.Random(number)
        files = dice.choices(list(_sources()), k=dice.randint(*self.turns) - 1)
        calls = [self._call(dice, number, turn, file) for turn, file in enumerate(files)]
        calls.append(("finish", {"summary": "Added and tested."}))
        return [Step(_prose(dice, dice.randint(40, 120)), *call) for call in calls]

    def cards_to_fill(self, tokens: float) -> int:
        totals = accumulate(_estimate_tokens(self.card(number)) for number in count())
        return next(cards for cards, total in enumerate(totals, 1) if total >= tokens)

    def _call(
        self, dice: random.Random, card: int, turn: int, file: str
    ) -> tuple[str, dict[str, Any]]:
        """Two turns in three read code. The others write a file, or wait for a test."""
        if turn % 3 != 2:
            return "read", {"path": file, "limit": dice.randint(*self.lines)}
        if turn % 6 == 2:
            code = "\n".join(f"LIMIT_{n} = {dice.randrange(999)}" for n in range(12))
            return "write", {"path": f"limits_{card}_{turn}.py", "content": code}
        least, most = self.test_seconds
        seconds = least * (most / least) ** dice.random()
        return "bash", {"command": f"sleep {seconds:.1f}; grep -n 'def ' {file} | head"}


def title(number: int) -> str:
    return f"Task {number}: add limits"


def project_files() -> dict[str, str]:
    return {**_sources(), "AGENTS.md": _prose(random.Random(0), 1000)}


def in_shell(step: Step) -> Step:
    """The same step for mini-swe-agent, whose only tool is a shell."""
    commands = {
        "read": "head -n {limit} {path} | cat -n",
        "write": "cat > {path} <<'END'\n{content}\nEND",
        "bash": "{command}",
        "finish": "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT",
    }
    return Step(step.thought, "bash", {"command": commands[step.tool].format(**step.arguments)})


@cache
def _sources() -> dict[str, str]:
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
    large = (file for file in files if file.stat().st_size > _LEAST_FILE_BYTES)
    return {f"src/{file.name}": file.read_text("utf-8") for file in large}


def _prose(dice: random.Random, words: int) -> str:
    return " ".join(dice.choices(_WORDS.split(), k=words))


def _estimate_tokens(card: Card) -> float:
    reads = [step.arguments for step in card if step.tool == "read"]
    lines = [line for r in reads for line in _sources()[r["path"]].splitlines()[: r["limit"]]]
    return sum(map(len, lines)) / _BYTES_PER_TOKEN + len(card) * _TOKENS_PER_TURN
