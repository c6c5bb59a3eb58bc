"""Run scripted cards of real size in each WAY, from a cold cache, and compare the server's work.

A WAY is auto, a number for --jobs, all-at-once, eight-at-once, mini-swe-agent or two-fleets.
With --stand-in and no WAY, the stand-in runs until Ctrl-C, for later calls with --url.
"""

import argparse
import asyncio
import json
import shlex
import sys
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import asdict
from pathlib import Path
from random import Random

import httpx

from benchmarks import conversations
from benchmarks.scheduling import report, server, ways
from benchmarks.scheduling.measuring import Result, measure
from benchmarks.scheduling.stand_in.launch import StandIn
from benchmarks.scheduling.stand_in.shapes import SHAPES
from benchmarks.scheduling.workload import Card, card
from board.errors import FleetError
from fleet.serving.offloading import Offloading


def _way(word: str) -> str:
    if word in ways.NAMES or (word.isdigit() and int(word)):
        return word
    raise argparse.ArgumentTypeError(f"{word!r} is not a number or one of {', '.join(ways.NAMES)}")


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.scheduling", description=__doc__)
    add = parser.add_argument
    add("ways", nargs="*", type=_way, metavar="WAY")
    add("--out", type=Path, default=Path("scheduling-results"), help="for logs and raw figures")
    add("--mini", metavar="PYTHON", default=sys.executable, help="a Python with mini-swe-agent")

    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("--url", help="a vLLM that is running, such as http://127.0.0.1:8000/v1")
    add("--stand-in", metavar="PYTHON", help="start the stand-in, in a Python with vLLM 0.32")

    add = parser.add_argument_group("the stand-in").add_argument
    add("--shape", choices=SHAPES, default="hybrid")
    add("--cache-gib", type=float, help="for each engine; by default what an H100 has left")
    add("--offload-gib", type=float, help="by default three times the cache; 0 for none")
    add("--vllm-flags", type=shlex.split, default=[], help="as --vllm-flags='-dp 2'")
    add("--port", type=int, default=8412)

    conversations.add_options(parser)
    parser.add_argument("--results-scale", type=float, default=1, help="2 doubles each result")
    given = parser.parse_args()
    if given.url and not given.ways:
        parser.error("name a WAY, such as auto")
    given.source = conversations.source(parser, given)
    return given


def _server(given: argparse.Namespace) -> AbstractAsyncContextManager[str]:
    if given.url:
        return nullcontext(given.url)
    shape = SHAPES[given.shape]
    cache_gib = given.cache_gib or shape.cache_gib
    offload = 3 * cache_gib if given.offload_gib is None else given.offload_gib
    flags = [*Offloading(round(offload)).flags, *given.vllm_flags]
    stand_in = StandIn(given.stand_in, shape, cache_gib, given.port, flags)
    return stand_in.running(given.out / "stand-in.log")


async def _cards(http: httpx.AsyncClient, given: argparse.Namespace) -> list[Card]:
    if not (capacity := sum(each.tokens for each in await server.caches(http))):
        raise FleetError("That server reports no cache.", "Start it with `fleet serve`.")
    times = "simulated" if await server.model_name(http) == "stand-in" else "real"
    print(f"{given.cards} scripted cards, {capacity:,} tokens of cache, {times} step times.\n")
    drawn = given.source(Random(given.seed), given.cards)
    return [card(number, each.scaled(given.results_scale)) for number, each in enumerate(drawn)]


async def _compare(http: httpx.AsyncClient, given: argparse.Namespace) -> list[Result]:
    cards, results = await _cards(http, given), []
    print(report.heading(), flush=True)
    for way in given.ways:
        result, exchanges = await measure(http, way, cards, given.mini, given.out / f"{way}.log")
        raw = {"result": asdict(result), "exchanges": [asdict(each) for each in exchanges]}
        (given.out / f"{way}.json").write_text(json.dumps(raw))
        print(report.row(result), flush=True)
        results.append(result)
    return results


async def main(given: argparse.Namespace) -> int:
    given.out.mkdir(parents=True, exist_ok=True)
    async with _server(given) as url, server.connect(url) as http:
        if not given.ways:
            print(f"Ready at {url}", flush=True)
            await asyncio.Event().wait()
        results = await _compare(http, given)
    verdicts = list(report.verdicts(results))
    print("", *verdicts, sep="\n")
    return 0 if all(verdict.met for verdict in verdicts) else 1


if __name__ == "__main__":
    try:
        sys.exit(asyncio.run(main(_arguments())))
    except httpx.HTTPError as error:
        print(f"A request to the server failed: {error}", file=sys.stderr)
        sys.exit(2)
    except FleetError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
