"""What fleet needs to know of a test framework. `running.py` has the table of them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from fleet.test_results.cases import Case


@dataclass(frozen=True, slots=True)
class Traces:
    """What a check has left."""

    # Empty if a pipe or its size may have cut it.
    output: str
    # The text of each report that a hook or a variable has caused, by the file's name.
    reports: Mapping[str, str]

    def named(self, prefix: str) -> list[str]:
        return [text for name, text in self.reports.items() if name.startswith(prefix)]


@dataclass(frozen=True, slots=True)
class Framework:
    name: str
    # Of the files that hold its tests.
    suffixes: tuple[str, ...]
    read: Callable[[Traces], Iterable[Case]]
    # Shell code that makes it report, into the folder $FLEET_REPORTS.
    prelude: str = ""
    # Shell code that makes it run at least these tests, and few others.
    select: Callable[[Sequence[Case]], str] | None = None
    # Matches the lines that only `prelude` makes it print.
    noise: str = ""


JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
