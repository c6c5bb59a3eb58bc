"""What the plan readers share: their limits, their error, and the table that they return."""

from board.errors import InvalidInput

MAX_CHARS = 20_000_000
MAX_CARDS = 50_000
MAX_DEPTH = 20
MAX_VALUES = 2_000_000
# The statuses of work that has ended.
DONE_WORDS = "done closed completed complete resolved released"
DROPPED_WORDS = "cancelled canceled duplicate wont_do wontfix rejected tombstone archived"


class Table(dict[str, object]):
    """A mapping that knows the line on which it begins, if its format reports lines."""

    line: int | None = None

    @classmethod
    def at(cls, line: int, **values: object) -> "Table":
        table = cls(values)
        table.line = line
        return table


class PlanError(InvalidInput):
    """A mistake in a plan. The caller that opened the file adds the file's name."""

    def __init__(self, where: int | str | None, cause: str, fix: str) -> None:
        place = f"line {where}" if isinstance(where, int) else where
        super().__init__(f"{place}: {cause}" if place else cause, fix)


def too_deep(line: int | None = None) -> PlanError:
    return PlanError(
        line, f"It is nested more than {MAX_DEPTH} deep.", "A plan is a list of cards."
    )


def key_of(name: str) -> str:
    """`Best of`, `best-of` and `BEST_OF` are one key."""
    return "_".join(name.replace("-", " ").replace("_", " ").casefold().split())
