"""The shapes of agents' conversations: their turns, and the tokens and tool time of each.

They come from a file of recorded runs, or are drawn from published distributions. The file is JSON:

    {"conversations": [{"opening": TOKENS, "turns": [[REPLY, RESULT, SECONDS or null], ...]}, ...]}
"""

import argparse
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from random import Random
from statistics import NormalDist

_MAX_REPLY_TOKENS = 8192  # fleet's default `max_tokens`
_MAX_TOOL_SECONDS = 120
_MAX_HISTORY_TOKENS = 200_000  # compaction is left out, so a conversation ends before it
_Z90, _Z99 = map(NormalDist().inv_cdf, (0.9, 0.99))


@dataclass(frozen=True, slots=True)
class Turn:
    reply: int
    result: int
    tool_seconds: float


@dataclass(frozen=True)
class Conversation:
    # The tokens of the task.
    opening: int
    turns: Sequence[Turn]

    def scaled(self, results: float) -> "Conversation":
        """With results so many times as long, and within fleet's limits."""
        turns, tokens = [], self.opening
        for turn in self.turns:
            reply = min(max(turn.reply, 1), _MAX_REPLY_TOKENS)
            turns.append(Turn(reply, round(turn.result * results), turn.tool_seconds))
            if (tokens := tokens + reply + turns[-1].result) > _MAX_HISTORY_TOKENS:
                break
        return replace(self, turns=[*turns[:-1], Turn(turns[-1].reply, 0, 0)])


Draw = Callable[[Random], float]
Source = Callable[[Random, int], list[Conversation]]


def _through(median: float, p90: float, p99: float, most: float = math.inf) -> Draw:
    """Log-normal, with the tail above the 90th percentile bent to meet the 99th."""
    body, tail = math.log(p90 / median) / _Z90, math.log(p99 / p90) / (_Z99 - _Z90)

    def draw(dice: Random) -> float:
        z = dice.gauss()
        return min(median * math.exp(body * min(z, _Z90) + tail * max(z - _Z90, 0)), most)

    return draw


_TOOL_SECONDS = _through(0.18, 3.8, 45, _MAX_TOOL_SECONDS)


@dataclass(frozen=True)
class Distribution:
    turns: Draw
    reply: Draw
    result: Draw
    opening: Draw = _through(370, 1200, 4500)  # noqa: RUF009
    tool_seconds: Draw = _TOOL_SECONDS

    def __call__(self, dice: Random, count: int) -> list[Conversation]:
        return [self._conversation(dice) for _ in range(count)]

    def _conversation(self, dice: Random) -> Conversation:
        turns = [
            Turn(round(self.reply(dice)), round(self.result(dice)), self.tool_seconds(dice))
            for _ in range(math.ceil(self.turns(dice)))
        ]
        return Conversation(round(self.opening(dice)), turns)


def _reading(dice: Random) -> float:
    return dice.uniform(1400, 4200) if dice.random() < 2 / 3 else 100


# The percentiles of the first two are those of public runs on SWE-bench Verified.
DISTRIBUTIONS = {
    # Gemini 3 Pro in mini-swe-agent
    "published": Distribution(
        _through(36, 66, 115), _through(90, 681, 2425), _through(86, 780, 3416)
    ),
    # GLM-4.7-Flash in Claude Code
    "long": Distribution(
        _through(45, 92, 134), _through(145, 601, 1400), _through(238, 1207, 8342, 12_000)
    ),
    # Two turns in three read a whole file, so 16 tokens are computed for each that is decoded.
    "reading": Distribution(
        lambda dice: dice.randint(12, 24),
        lambda dice: dice.randint(70, 170),
        _reading,
        opening=lambda _: 60,
        tool_seconds=lambda dice: 0.1 * 50 ** dice.random() if dice.random() < 1 / 6 else 0,
    ),
}


def recorded(file: Path, half: str) -> Source:
    """The first half of the file is for tuning, and the second for reporting."""
    every = json.loads(file.read_bytes())["conversations"]
    middle, times = len(every) // 2, Random(0)
    conversations = [
        Conversation(
            int(each["opening"]),
            [
                Turn(int(reply), int(result), _TOOL_SECONDS(times) if took is None else float(took))
                for reply, result, took, *_ in each["turns"]
            ],
        )
        for each in (every[:middle] if half == "tune" else every[middle:])
    ]
    if not conversations or not all(each.turns for each in conversations):
        raise ValueError("it needs conversations, each with a turn")
    return lambda dice, count: list(
        islice(cycle(dice.sample(conversations, len(conversations))), count)
    )


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the conversations").add_argument
    add("--shapes", type=Path, metavar="FILE", help="recorded conversations, as JSON")
    add("--half", choices=("tune", "report"), default="report", help="of that file")
    add("--draw", choices=DISTRIBUTIONS, default="published", help="without a file")
    add("--cards", type=int, default=64)
    add("--seed", type=int, default=0)


def source(parser: argparse.ArgumentParser, given: argparse.Namespace) -> Source:
    if given.cards < 1:
        parser.error("--cards must be 1 or more")
    if not given.shapes:
        return DISTRIBUTIONS[given.draw]
    try:
        return recorded(given.shapes, given.half)
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"{given.shapes} cannot be read ({error!r}).\n{__doc__}")
