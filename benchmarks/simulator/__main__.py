"""Runs `jobs = "auto"` on seeded workloads, and prints each family's median and worst figures.

python -m benchmarks.simulator                       every family
python -m benchmarks.simulator typical --each        one family, and a line for each workload
"""

import argparse
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

from benchmarks.simulator.fleets import Result, Way, simulate
from benchmarks.simulator.workloads import FAMILIES, SHAPES, WINDOW, Family, Workload
from subagents.admission.budgets import UnlimitedBudget
from subagents.admission.cache_budget import CacheBudget
from subagents.admission.forecast import Forecast

CACHES = (0.5, 1, 1.5, 2, 2.5, 3)
SWEEP = (2, 3, 4, 6, 8, 10, 12, 14, 16, 18, 20, 24, 28, 32, 40, 48, 56, 64, 80, 96, 128, 192, 256)
HEADINGS = (
    "Family",
    "Tokens ÷ floor, first run",
    "Later run",
    "Time ÷ best `--jobs`, first run",
    "Later run",
    "Speed ÷ path first",
)


@dataclass(frozen=True)
class Comparison:
    floor: int
    caches: float
    first: Result
    # With the sizes that a run of other cards of the family left behind.
    later: Result
    best_fixed: Result
    path_first: Result

    @property
    def tokens(self) -> list[float]:
        return [each.computed_tokens / self.floor for each in (self.first, self.later)]

    @property
    def times(self) -> list[float]:
        return [each.seconds / self.best_fixed.seconds for each in (self.first, self.later)]

    @property
    def speed(self) -> float:
        return self.path_first.seconds / self.first.seconds


def auto(workload: Workload, earlier: Forecast | None = None) -> Way:
    def budget() -> CacheBudget:
        forecast = Forecast.remembering(earlier.lengths, earlier.growth) if earlier else Forecast()
        return CacheBudget(workload.cache, forecast, WINDOW)

    return Way(budget)


def learned_from(workload: Workload) -> Forecast:
    budget = CacheBudget(workload.cache, window=WINDOW)
    simulate(replace(workload, boards=[workload.boards[0][:32]]), Way(lambda: budget))
    return budget.forecast


def sweep(workload: Workload) -> Iterator[Result]:
    """Fixed numbers of jobs, from half of the cards that fit up to a number that is far slower."""
    cards = len(workload.boards[0])
    fit = min(cards * workload.cache.capacity / workload.floor, cards)
    best = float("inf")
    for jobs in [*(each for each in SWEEP if fit / 2 <= each < cards), cards]:
        yield (result := simulate(workload, Way(UnlimitedBudget, jobs)))
        best = min(best, result.seconds)
        if result.seconds > 1.5 * best:
            return


def compare(family: Family, seed: int, shape: str, caches: float, cached: bool) -> Comparison:
    workload = family.workload(seed, SHAPES[shape], caches)
    earlier = learned_from(family.workload(-seed - 1, SHAPES[shape], caches))
    first, later = (
        simulate(workload, replace(auto(workload, known), reports_cached=cached))
        for known in (None, earlier)
    )
    best = min(sweep(workload), key=lambda each: each.seconds)
    path_first = simulate(workload, Way(UnlimitedBudget, path_first=True))
    return Comparison(workload.floor, caches, first, later, best, path_first)


def comparisons(name: str, given: argparse.Namespace) -> Iterator[Comparison]:
    family, dice = FAMILIES[name], Random(f"{name} {given.seed}")
    for number in range(given.workloads):
        seed, shape = dice.randrange(10**6), given.shapes[number % len(given.shapes)]
        caches = given.caches[number // len(given.shapes) % len(given.caches)]
        found = compare(family, seed, shape, caches, not given.no_cached_tokens)
        if given.each:
            cards = family.cards[seed % len(family.cards)]
            figures = " ".join(f"{each:.2f}" for each in (*found.tokens, *found.times, found.speed))
            print(f"  {name}, {cards} cards, {caches} {shape} caches: {figures}")
        yield found


def cells(found: Sequence[Comparison]) -> Iterator[str]:
    for column in zip(*((*each.tokens, *each.times) for each in found), strict=True):
        yield f"{statistics.median(column):.2f} ({max(column):.2f})"
    speeds = [each.speed for each in found if each.caches >= 2]
    yield f"{statistics.median(speeds):.1f} ({min(speeds):.1f})" if speeds else ""


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("families", nargs="*", help=f"any of: {', '.join(FAMILIES)}")
    parser.add_argument("--workloads", type=int, default=12, help="for each family")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=["dense", "hybrid"])
    parser.add_argument("--caches", nargs="+", type=float, default=CACHES, help="histories need")
    parser.add_argument("--no-cached-tokens", action="store_true", help="the server reports none")
    parser.add_argument("--each", action="store_true", help="print every workload")
    given = parser.parse_args()
    if unknown := set(given.families) - FAMILIES.keys():
        parser.error(f"there is no family named {unknown.pop()}")
    return given


def main() -> None:
    given = arguments()
    print("Simulated. Each cell is the median, then the worst. Speed is at two caches or more.\n")
    print(f"| {' | '.join(HEADINGS)} |\n{'|---' * len(HEADINGS)}|")
    for name in given.families or FAMILIES:
        print(f"| {name} | {' | '.join(cells(list(comparisons(name, given))))} |", flush=True)


if __name__ == "__main__":
    main()
