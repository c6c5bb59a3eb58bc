"""The ways to run a board on a machine: fleet's default, and what people do instead."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from statistics import mean

from benchmarks.simulator.fleets import Way, simulate
from benchmarks.simulator.workloads import WINDOW, Machine, Workload
from fleet.serving import catalog, command, offloading
from fleet.serving.machine import Gpu, Memory
from fleet.serving.placement import Placement
from subagents.admission.cache_budget import CacheBudget
from subagents.admission.cache_size import CacheSize

_FREE_SHARE = 0.95  # of a machine's memory
_FINEST_HIT = 16


def auto(cache: CacheSize, max_sequences: int = 256) -> Way:
    """A first run, which knows nothing of the conversations' sizes."""
    return Way(cache, partial(CacheBudget, cache, window=WINDOW), max_sequences=max_sequences)


def ways(machine: Machine) -> dict[str, Way]:
    """`fleet serve` itself chooses the default's flags. The rivals have vLLM's defaults."""
    gpu = Placement([Gpu(0, "", machine.gpu_gib, machine.gpu_gib)], split=1)
    memory = Memory(machine.memory_gib * _FREE_SHARE, machine.memory_gib / 2)
    chosen = offloading.by_default(catalog.named(machine.shape.name), gpu, [], memory, None, {})
    plain, offloaded = (machine.shape.cache(machine.cache_gib, gib) for gib in (0, chosen.gib))
    return {
        "default": auto(offloaded, command.sequences(gpu)),
        "default_without_offloading": auto(plain, command.sequences(gpu)),
        "all_at_once": Way(plain, path_first=True),
        "eight_at_once": Way(plain, jobs=8, path_first=True),
        "all_at_once_with_offloading": Way(offloaded, path_first=True),
        "endless_cache": Way(replace(plain, tokens=10**10, hit_unit=_FINEST_HIT)),
    }


def seconds_by_way(machine: Machine, workload: Workload) -> dict[str, float]:
    named = ways(machine)
    fixed = _fixed_seconds(workload, named["default_without_offloading"])
    return {
        **{name: simulate(workload, way).seconds for name, way in named.items()},
        "best_fixed_without_offloading": min(fixed),
    }


def _fixed_seconds(workload: Workload, like: Way) -> Iterator[float]:
    """Rising numbers of jobs, from fewer than fit at their full size, until one is far slower."""
    cards = workload.boards[0]
    fit = like.cache.tokens / mean(card.turns[-1].prompt for card in cards) / len(workload.boards)
    jobs, best = max(int(fit / 2), 1), float("inf")
    while True:
        way = Way(like.cache, jobs=jobs, max_sequences=like.max_sequences)
        yield (seconds := simulate(workload, way).seconds)
        best = min(best, seconds)
        if seconds > 1.2 * best or jobs >= len(cards):
            return
        jobs = max(jobs + 1, round(jobs * 1.1))
