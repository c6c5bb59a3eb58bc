"""Checks the simulator against vLLM: it replays runs that `benchmarks.scheduling` has saved.

python -m benchmarks.simulator.check hybrid scheduling-results/*.json
"""

import argparse
import json
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from benchmarks.simulator.__main__ import auto
from benchmarks.simulator.fleets import Way, simulate
from benchmarks.simulator.workloads import SHAPES, Card, Turn, Workload
from subagents.admission.budgets import UnlimitedBudget

Json = dict[str, Any]


def cards_in(exchanges: list[Json]) -> list[Card]:
    """The time between a reply and the next request is taken as the tool's."""
    by_card: dict[int, list[Json]] = {}
    for each in sorted(exchanges, key=lambda each: (each["card"], each["turn"])):
        by_card.setdefault(each["card"], []).append(each)
    return [
        Card([_turn(*pair) for pair in pairwise([*turns, {"asked": turns[-1]["ended"]}])])
        for turns in by_card.values()
    ]


def _turn(exchange: Json, following: Json) -> Turn:
    usage, seconds = exchange["usage"], following["asked"] - exchange["ended"]
    return Turn(usage["prompt_tokens"], usage["completion_tokens"], seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("files", nargs="+", type=Path, help="one must be of a fixed --jobs")
    given = parser.parse_args()
    runs = {file.stem: json.loads(file.read_text()) for file in given.files}
    # Under admission, the time between turns includes pauses.
    fixed = next(run for way, run in runs.items() if way.isdigit())
    cache = replace(SHAPES[given.shape], tokens=fixed["result"]["capacity"])
    workload = Workload([cards := cards_in(fixed["exchanges"])], cache)
    ways = {"auto": auto(workload), "path-first": Way(UnlimitedBudget, len(cards), path_first=True)}
    ways |= {way: Way(UnlimitedBudget, int(way)) for way in runs if way.isdigit()}
    print("| Way | Tokens, vLLM | Simulator | Seconds, vLLM | Simulator |\n|---|---|---|---|---|")
    for way in (way for way in runs if way in ways):
        real, simulated = runs[way]["result"], simulate(workload, ways[way])
        tokens = f"{real['computed']:,} | {simulated.computed_tokens:,}"
        print(f"| {way} | {tokens} | {real['seconds']:.0f} | {simulated.seconds:.0f} |")


if __name__ == "__main__":
    main()
