"""Seeded workloads. The cache is sized to the cards, so that each needs a set number of caches."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random

from subagents.admission.cache_size import CacheSize

PREFIX_TOKENS = 3300
WINDOW = 131_072
_TASK_TOKENS = 60


@dataclass(frozen=True, slots=True)
class Turn:
    prompt: int
    reply: int
    tool_seconds: float


@dataclass(frozen=True)
class Card:
    turns: list[Turn]
    # The positions of the cards that must land first.
    parents: tuple[int, ...] = ()


@dataclass(frozen=True)
class Workload:
    # The cards of each fleet.
    boards: list[list[Card]]
    cache: CacheSize
    # How long after the first fleet the second starts.
    stagger_seconds: float = 0

    @property
    def floor(self) -> int:
        """The prompt tokens that are computed if each is computed once."""
        own = (card.turns[-1].prompt - PREFIX_TOKENS for board in self.boards for card in board)
        return sum(own) + PREFIX_TOKENS * len(self.boards)


def _log_uniform(dice: Random, least: float, most: float) -> float:
    return least * math.exp(dice.random() * math.log(most / least))


@dataclass(frozen=True)
class Family:
    """Two turns in three read code. The others write a file or run a test, by turns."""

    turns: Callable[[Random], int] = lambda dice: dice.randint(12, 24)
    read_tokens: tuple[int, int] = (1400, 4200)
    reply_tokens: tuple[int, int] = (70, 170)
    test_seconds: tuple[float, float] = (0.1, 5)
    cards: tuple[int, ...] = (16, 32, 64, 128)
    # How many cards each layer of the graph has, as a fraction of all.
    layer: float = 1
    fleets: int = 1
    offload: float = 0

    def workload(self, seed: int, shape: CacheSize, caches: float) -> Workload:
        dice = Random(seed)
        count = self.cards[seed % len(self.cards)] // self.fleets
        boards = [self._board(dice, count) for _ in range(self.fleets)]
        sizes = [card.turns[-1].prompt for board in boards for card in board]
        tokens = round(max(sum(sizes) * self.layer / caches, 1.5 * max(sizes)))
        offloaded = round(tokens * self.offload)
        cache = replace(shape, tokens=tokens, offloaded_tokens=offloaded)
        return Workload(boards, cache, dice.choice((0, 20, 60)))

    def _board(self, dice: Random, count: int) -> list[Card]:
        width = round(count * self.layer)
        return [Card(self._turns(dice), _parents(dice, place, width)) for place in range(count)]

    def _turns(self, dice: Random) -> list[Turn]:
        turns, prompt = [], PREFIX_TOKENS + _TASK_TOKENS
        for number in range(self.turns(dice)):
            reply = dice.randint(*self.reply_tokens)
            seconds = _log_uniform(dice, *self.test_seconds) if number % 6 == 5 else 0
            turns.append(Turn(prompt, reply, seconds))
            prompt += reply + (100 if number % 3 == 2 else dice.randint(*self.read_tokens))
            if prompt > WINDOW * 0.8:  # compaction is not simulated
                break
        return [*turns[:-1], replace(turns[-1], tool_seconds=0)]


def _parents(dice: Random, place: int, width: int) -> tuple[int, ...]:
    start = (place // width - 1) * width
    return tuple(dice.sample(range(start, start + width), dice.randint(1, 2))) if start >= 0 else ()


FAMILIES = {
    "typical": Family(),
    "short": Family(lambda dice: dice.randint(4, 10), (500, 2500), cards=(32, 64, 128, 256)),
    "long": Family(lambda dice: dice.randint(30, 60), (800, 3200), cards=(16, 32, 48, 64)),
    "heavy-tails": Family(lambda dice: 3 + round(dice.lognormvariate(2.3, 0.9))),
    "long-replies": Family(reply_tokens=(200, 1200)),
    "slow-tools": Family(test_seconds=(5, 60)),
    "deep-graphs": Family(cards=(64, 96, 128, 256), layer=1 / 4),
    "two-fleets": Family(cards=(32, 48, 64, 128), fleets=2),
    "offload": Family(offload=2),
}
# Their sizes come from the workload. The hybrid ones have the blocks of Qwen3.8-27B, without and
# with `--prefix-match-unit 16`.
SHAPES = {
    "dense": CacheSize(0, block=16, hit_unit=16),
    "hybrid-blocks": CacheSize(0, block=784, hit_unit=784, state_tokens=3 * 784),
    "hybrid": CacheSize(0, block=784, hit_unit=16, state_tokens=3 * 784),
}
