"""Run scripted cards of real size in each WAY, from a cold cache, and compare the server's work.

A WAY is auto, a number for --jobs, path-first, mini-swe-agent or two-fleets.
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

import httpx

from benchmarks.scheduling import report, server, ways
from benchmarks.scheduling.measuring import Result, measure
from benchmarks.scheduling.stand_in.launch import StandIn
from benchmarks.scheduling.stand_in.shapes import SHAPES
from benchmarks.scheduling.workload import Card, Workload
from board.errors import FleetError

_TEST_SECONDS, _SLOW_TEST_SECONDS = (0.1, 5), (10, 60)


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
    add("--vllm-flags", type=shlex.split, default=[], help="as --vllm-flags='-dp 2'")
    add("--port", type=int, default=8412)

    add = parser.add_argument_group("the cards").add_argument
    add("--caches", type=float, default=2, help="enough cards to fill the cache so many times")
    add("--cards", type=int, help="or just so many")
    add("--turns", type=int, nargs=2, default=(12, 24), metavar=("LEAST", "MOST"))
    add("--lines", type=int, nargs=2, default=(150, 450), metavar=("LEAST", "MOST"), help="a read")
    add("--slow-tools", action="store_true", help="tests take 10 to 60 s, not 0.1 to 5")
    given = parser.parse_args()
    if given.url and not given.ways:
        parser.error("name a WAY, such as auto")
    return given


def _server(given: argparse.Namespace) -> AbstractAsyncContextManager[str]:
    if given.url:
        return nullcontext(given.url)
    shape = SHAPES[given.shape]
    cache_gib = given.cache_gib or shape.cache_gib
    stand_in = StandIn(given.stand_in, shape, cache_gib, given.port, given.vllm_flags)
    return stand_in.running(given.out / "stand-in.log")


async def _cards(http: httpx.AsyncClient, given: argparse.Namespace) -> list[Card]:
    if not (capacity := (await server.metrics(http))["capacity"]):
        raise FleetError("That server reports no cache.", "Start it with `fleet serve`.")
    tests = _SLOW_TEST_SECONDS if given.slow_tools else _TEST_SECONDS
    work = Workload(given.turns, given.lines, tests)
    count = given.cards or work.cards_to_fill(given.caches * capacity)
    times = "simulated" if await server.model_name(http) == "stand-in" else "real"
    print(f"{count} scripted cards, a cache of {capacity:,} tokens, and {times} step times.\n")
    return [work.card(number) for number in range(count)]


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
    verdicts = list(report.verdicts(results, slow_tools=given.slow_tools))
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
