"""The results as a table, and against their targets."""

from collections.abc import Iterator, Sequence

from benchmarks.scheduling.measuring import Result
from benchmarks.scheduling.ways import MINI
from benchmarks.targets import Verdict

_HEADINGS = (
    *("Way", "Seconds", "Tokens computed", "÷ its floor", "Floor ÷ cache", "Requests at once"),
    *("Seconds before", "Seconds after", "CPU ms a turn", "MB"),
)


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
            f"{result.floor / sum(each.tokens for each in result.caches):.1f}",
            f"{result.mean_requests:.1f}",
            f"{result.before_first:.1f}",
            f"{result.after_last:.1f}",
            *(["", ""] if result.way == MINI else own),
        ]
    )


def verdicts(results: Sequence[Result]) -> Iterator[Verdict]:
    """The other targets compare servers with different flags, so the simulator checks them."""
    fixed = [result.seconds for result in results if result.way.isdigit()]
    for auto in (result for result in results if result.way == "auto" and fixed):
        yield Verdict("auto ÷ the best fixed --jobs", auto.seconds / min(fixed), most=1.05)


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
