"""The results as a table, and against their targets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from benchmarks.scheduling.measuring import Result
from benchmarks.scheduling.ways import MINI, PATH_FIRST, TWO_FLEETS

_HEADINGS = (
    *("Way", "Seconds", "Tokens computed", "÷ its floor", "Floor ÷ cache", "Requests at once"),
    *("Seconds before", "Seconds after", "CPU ms a turn", "MB"),
)


@dataclass(frozen=True)
class Verdict:
    what: str
    figure: float
    least: float = 0
    most: float = float("inf")

    @property
    def met(self) -> bool:
        return self.least <= round(self.figure, 2) <= self.most

    def __str__(self) -> str:
        verb, target = "meets" if self.met else "MISSES", self.least or self.most
        return f"- {self.what}: {self.figure:.2f}, which {verb} the target of {target}"


def heading() -> str:
    return f"{_line(_HEADINGS)}\n{_line(['---'] * len(_HEADINGS))}"


def row(result: Result) -> str:
    own = [f"{result.cpu_ms_per_turn:.0f}", f"{result.megabytes:.0f}"]
    return _line(
        [
            f"--jobs {result.way}" if result.way.isdigit() else result.way,
            f"{result.seconds:.0f}",
            f"{result.computed:,}",
            f"{result.computed / result.floor:.2f}",
            f"{result.floor / result.capacity:.1f}",
            f"{result.mean_requests:.1f}",
            f"{result.before_first:.1f}",
            f"{result.after_last:.1f}",
            *(["", ""] if result.way == MINI else own),
        ]
    )


def verdicts(results: Sequence[Result], *, slow_tools: bool) -> Iterator[Verdict]:
    by_way = {result.way: result for result in results}
    if two := by_way.get(TWO_FLEETS):
        yield Verdict("Two fleets' tokens ÷ the floor", two.computed / two.floor, most=1.3)
    if not (auto := by_way.get("auto")):
        return
    most = 1.5 if slow_tools else 1.15
    yield Verdict("auto's tokens ÷ the floor", auto.computed / auto.floor, most=most)
    if fixed := [result.seconds for result in results if result.way.isdigit()]:
        yield Verdict("auto's time ÷ the best fixed --jobs", auto.seconds / min(fixed), most=1)
    for way, least in ((PATH_FIRST, 4), (MINI, 3)):
        if way in by_way and round(auto.floor / auto.capacity, 1) >= 2:
            yield Verdict(f"Speed against {way}", by_way[way].seconds / auto.seconds, least=least)


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
