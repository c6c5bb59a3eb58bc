"""Checks the simulator against vLLM: it replays runs that `benchmarks.scheduling` has saved.

python -m benchmarks.simulator.check scheduling-results/*.json
"""

import argparse
import json
from pathlib import Path
from typing import Any

from benchmarks.scheduling.stand_in.shapes import SHAPES
from benchmarks.scheduling.ways import PATH_FIRST
from benchmarks.simulator.fleets import Way, simulate
from benchmarks.simulator.ways import auto
from benchmarks.simulator.workloads import Card, Turn, Workload
from subagents.admission.cache_size import CacheSize


def cards_in(run: dict[str, Any]) -> list[Card]:
    turns: dict[int, list[Turn]] = {}
    for each in sorted(run["exchanges"], key=lambda each: (each["card"], each["turn"])):
        usage = each["usage"]
        turn = Turn(usage["prompt_tokens"], usage["completion_tokens"], each["tool_seconds"])
        turns.setdefault(each["card"], []).append(turn)
    return [Card(each) for each in turns.values()]


def _way(name: str, cache: CacheSize) -> Way:
    if name == "auto":
        return auto(cache)
    return Way(cache, jobs=int(PATH_FIRST.get(name, name)), path_first=name in PATH_FIRST)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="runs of one fleet, on one engine")
    parser.add_argument("--shape", choices=SHAPES, default="hybrid")
    given = parser.parse_args()
    print("| Way | Tokens, vLLM | Simulator | Seconds, vLLM | Simulator |\n|---|---|---|---|---|")
    for run in (json.loads(file.read_text()) for file in given.files):
        real, workload = run["result"], Workload([cards_in(run)], SHAPES[given.shape])
        simulated = simulate(workload, _way(real["way"], CacheSize(**real["caches"][0])))
        tokens = f"{real['computed']:,} | {simulated.computed_tokens:,}"
        print(f"| {real['way']} | {tokens} | {real['seconds']:.0f} | {simulated.seconds:.0f} |")


if __name__ == "__main__":
    main()
