"""Times fleet's default and its rivals on seeded boards. Every time is simulated.

python -m benchmarks.simulator                       conversations drawn from published figures
python -m benchmarks.simulator --shapes FILE         recorded ones
python -m benchmarks.simulator --draw reading --cache h100 --results-scale 1
"""

import argparse
import json
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from itertools import product
from random import Random
from statistics import mean

from benchmarks import conversations
from benchmarks.simulator.ways import seconds_by_way
from benchmarks.simulator.workloads import MACHINES, Workload, board
from benchmarks.targets import Verdict

_HEADINGS = {
    "default": "Default",
    "endless_cache": "Endless cache",
    "all_at_once": "All at once",
    "eight_at_once": "Eight at once",
    "all_at_once_with_offloading": "All at once, offloading",
    "default_without_offloading": "`auto`, no offloading",
    "best_fixed_without_offloading": "Best `--jobs`, no offloading",
}


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    conversations.add_options(parser)
    add = parser.add_argument
    add("--results-scale", nargs="+", type=float, default=[1, 2], help="2 doubles each result")
    add("--cache", nargs="+", choices=MACHINES, default=list(MACHINES))
    add("--boards", type=int, default=8, help="each figure is the mean of so many")
    add("--layers", type=int, default=1, help="of cards that wait for the layer before")
    add("--fleets", type=int, default=1, help="that share the server and the cards")
    add("--json", action="store_true", help="a line for each workload")
    given = parser.parse_args()
    if not 1 <= given.fleets <= given.cards or min(given.boards, given.layers) < 1:
        parser.error("there must be a board, a layer, and a fleet with a card")
    given.source = conversations.source(parser, given)
    return given


def _workloads(given: argparse.Namespace, cache: str, scale: float) -> Iterator[Workload]:
    for seed in range(given.seed, given.seed + given.boards):
        dice = Random(seed)
        drawn = [each.scaled(scale) for each in given.source(dice, given.cards)]
        parts = (drawn[first :: given.fleets] for first in range(given.fleets))
        yield Workload([board(part, dice, given.layers) for part in parts], MACHINES[cache].shape)


def _mean_seconds(
    pool: Executor, given: argparse.Namespace, cache: str, scale: float
) -> dict[str, float]:
    runs = list(pool.map(partial(seconds_by_way, MACHINES[cache]), _workloads(given, cache, scale)))
    return {way: round(mean(run[way] for run in runs), 1) for way in _HEADINGS}


def _verdicts(scale: float, seconds: Mapping[str, float]) -> Iterator[Verdict]:
    def ratio(above: str, below: str, **target: float) -> Verdict:
        what = f"Results at {scale:g}, {above} ÷ {below}"
        return Verdict(what, seconds[above] / seconds[below], **target)

    yield ratio("default", "endless_cache", most=1.15)
    yield ratio("all_at_once", "default", least=2.7)
    yield ratio("eight_at_once", "default", least=1.6)
    yield ratio("default_without_offloading", "best_fixed_without_offloading", most=1.05)


def main() -> int:
    given, verdicts = _arguments(), []
    if not given.json:
        print("Simulated: the default's seconds, and each other way's time ÷ those.\n")
        print(f"| Cache | Results | {' | '.join(_HEADINGS.values())} |")
        print("|---" * (len(_HEADINGS) + 2) + "|")
    with ProcessPoolExecutor() as pool:
        for cache, scale in product(given.cache, given.results_scale):
            seconds = _mean_seconds(pool, given, cache, scale)
            if given.json:
                line = json.dumps({"cache": cache, "results_scale": scale, "seconds": seconds})
            else:
                default, *others = seconds.values()
                ratios = " | ".join(f"{each / default:.2f}" for each in others)
                line = f"| {cache} | {scale:g} | {default:,.0f} s | {ratios} |"
                verdicts += _verdicts(scale, seconds) if cache == "h100" else []
            print(line, flush=True)
    if verdicts:
        print("\nThe targets, on the H100:", *verdicts, sep="\n")
    return 0 if all(verdict.met for verdict in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
