"""Boards of cards, and the machines that they run on."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from random import Random

from benchmarks.conversations import Conversation
from benchmarks.scheduling.stand_in.shapes import SHAPES, Shape

PREFIX_TOKENS = 3300
WINDOW = 262_144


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
    shape: Shape
    # How long after the first fleet the second starts.
    stagger_seconds: float = 20


@dataclass(frozen=True)
class Machine:
    shape: Shape
    gpu_gib: float
    cache_gib: float
    # Half of it is in /dev/shm, as Linux has it by default.
    memory_gib: float


MACHINES = {
    "h100": Machine(SHAPES["hybrid"], gpu_gib=79, cache_gib=40, memory_gib=256),
    "dense": Machine(SHAPES["dense"], gpu_gib=79, cache_gib=55, memory_gib=256),
    # The same model and step times, in the memory of a 48 GB card.
    "small": Machine(SHAPES["hybrid"], gpu_gib=47, cache_gib=12, memory_gib=128),
}


def board(conversations: Sequence[Conversation], dice: Random, layers: int = 1) -> list[Card]:
    """Each card below the first layer waits for one or two of the layer above it."""
    width = max(len(conversations) // layers, 1)
    return [
        Card(_turns(each), _parents(dice, place, width)) for place, each in enumerate(conversations)
    ]


def _turns(conversation: Conversation) -> list[Turn]:
    turns, first = conversation.turns, PREFIX_TOKENS + conversation.opening
    prompts = accumulate((turn.reply + turn.result for turn in turns[:-1]), initial=first)
    return [Turn(size, t.reply, t.tool_seconds) for size, t in zip(prompts, turns, strict=True)]


def _parents(dice: Random, place: int, width: int) -> tuple[int, ...]:
    start = (place // width - 1) * width
    return tuple({dice.randrange(start, start + width) for _ in range(2)}) if start >= 0 else ()
