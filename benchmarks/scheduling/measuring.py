"""Running one way from a cold cache, and working out its figures."""

import asyncio
import subprocess
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import httpx
import psutil

from benchmarks.scheduling import server, ways, workload
from benchmarks.scheduling.proxy import Exchange, Proxy
from board.errors import FleetError
from subagents.admission.cache_size import CacheSize

_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Result:
    way: str
    seconds: float  # from the first request to the last reply
    before_first: float  # seconds from the command's start
    after_last: float  # seconds to the command's end
    turns: int
    computed: int  # prompt tokens that the cache did not have
    floor: int  # distinct tokens in all prompts
    caches: Sequence[CacheSize]
    decoded: int
    mean_requests: float  # at the server, running or waiting
    preemptions: int
    loaded_from_cpu: int  # tokens
    cpu_ms_per_turn: float  # of the fleet process, without its children
    megabytes: float


@dataclass
class _Cost:
    began: float
    ended: float = 0
    cpu_seconds: float = 0
    megabytes: float = 0


async def measure(
    http: httpx.AsyncClient, way: str, cards: Sequence[workload.Card], mini: str, log: Path
) -> tuple[Result, list[Exchange]]:
    if way == ways.MINI:
        cards = [card.in_shell() for card in cards]
    proxy, before = Proxy(http, cards, way in ways.PATH_FIRST), await server.metrics(http)
    async with AsyncExitStack() as stack:
        port = await stack.enter_async_context(proxy.listening())
        if way == ways.MINI:
            commands = [await ways.mini(stack, mini, await server.model_name(http), cards, port)]
        else:
            commands = ways.fleets(stack, way, cards, port)
        log.write_bytes(b"")
        costs = await asyncio.gather(*(_run(command, log) for command in commands))
    steps = sum(len(card.steps) for card in cards)
    if len({(each.card, each.turn) for each in proxy.exchanges}) < steps:
        raise FleetError(f"With {way}, a card did not take all of its steps.", f"See {log}")
    counters = await server.metrics(http) - before
    floor, caches = await _floor(http, proxy), await server.caches(http)
    return _result(way, proxy.exchanges, costs, floor, caches, counters), proxy.exchanges


async def _run(command: ways.Command, log: Path) -> _Cost:
    cost = _Cost(began=time.monotonic())
    with log.open("ab") as file:
        streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
        process = psutil.Popen(command.argv, cwd=command.folder, env=command.env, **streams)
    try:
        while process.poll() is None:
            cost.cpu_seconds = sum(process.cpu_times()[:2])
            cost.megabytes = max(cost.megabytes, process.memory_info().rss / 1e6)
            await asyncio.sleep(_POLL_SECONDS)
    finally:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    if process.returncode:
        raise FleetError(f"The agents' command exited with {process.returncode}.", f"See {log}")
    cost.ended = time.monotonic()
    return cost


async def _floor(http: httpx.AsyncClient, proxy: Proxy) -> int:
    """The prefix that all cards share counts once, and so does the rest of each last prompt."""
    openings = [
        await server.tokenize(http, messages=body["messages"], tools=body["tools"])
        for body in proxy.openings.values()
    ]
    columns = zip(*openings, strict=False)
    shared = len(list(takewhile(lambda column: len(set(column)) == 1, columns)))
    last = {each.card: each.usage["prompt_tokens"] for each in proxy.exchanges}
    return shared + sum(tokens - shared for tokens in last.values())


def _result(
    way: str,
    exchanges: Sequence[Exchange],
    costs: Sequence[_Cost],
    floor: int,
    caches: Sequence[CacheSize],
    counters: Counter[str],
) -> Result:
    first, last = min(each.asked for each in exchanges), max(each.ended for each in exchanges)
    usages = [each.usage for each in exchanges]
    cached = sum(
        (each.get("prompt_tokens_details") or {}).get("cached_tokens", 0) for each in usages
    )
    return Result(
        way,
        seconds=last - first,
        before_first=first - min(cost.began for cost in costs),
        after_last=max(cost.ended for cost in costs) - last,
        turns=len(exchanges),
        computed=sum(each["prompt_tokens"] for each in usages) - cached,
        floor=floor,
        caches=caches,
        decoded=sum(each["completion_tokens"] for each in usages),
        mean_requests=sum(each.ended - each.asked for each in exchanges) / (last - first),
        preemptions=int(counters["num_preemptions_total"]),
        loaded_from_cpu=int(counters["external_prefix_cache_hits_total"]),
        cpu_ms_per_turn=1000 * sum(cost.cpu_seconds for cost in costs) / len(exchanges),
        megabytes=max(cost.megabytes for cost in costs),
    )
