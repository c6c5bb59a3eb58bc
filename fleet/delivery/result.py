"""What a delivery did, and what it left behind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from board.cards import Card
from fleet.formatting import count
from fleet.git.repository import Commit


@dataclass(frozen=True, slots=True)
class Move:
    """The commits that went to one branch."""

    # What was done, up to the count of commits.
    action: str
    commits: Sequence[Commit]

    @property
    def headline(self) -> str:
        return f"{self.action} {count(len(self.commits), 'commit')}."


@dataclass
class Delivery:
    moves: list[Move] = field(default_factory=list)
    # The ids of the cards that went, and of those among them that had no check.
    delivered: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    # Why each other card with finished work did not go, by its id.
    stayed: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # False if something stayed that did not just wait for a person's approval.
    complete: bool = True
    # Whether a run would move some of that on.
    needs_run: bool = False
    # Whether the forge failed to open or update a pull request.
    lacks_request: bool = False

    @property
    def headline(self) -> str:
        if self.moves:
            return "\n".join(move.headline for move in self.moves)
        return (
            "Nothing was delivered."
            if self.stayed
            else "Nothing to deliver: the base has all that has landed."
        )

    def add(self, action: str, commits: Sequence[Commit], cards: Sequence[Card]) -> None:
        self.moves.append(Move(action, commits))
        self.delivered += [card.id for card in cards]
        self.unchecked += [card.id for card in cards if not card.landing.checked]

    def hold_back(self, reasons: Mapping[str, str], *, needs_run: bool = True) -> None:
        """Note cards that should have gone, and could not."""
        self.stayed |= reasons
        self.complete = self.complete and not reasons
        self.needs_run |= needs_run and bool(reasons)
