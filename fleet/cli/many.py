"""What the commands that take several cards share."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated

import typer

from board.actions import Action
from board.cards import Card
from board.errors import Refused
from fleet.api import Fleet
from fleet.api.choosing import Group, Which
from fleet.cli.output import complain
from fleet.formatting import listed

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask if other cards are affected.")]


async def warn_of_effects(fleet: Fleet, which: Which, action: Action, *, ask: bool) -> bool:
    """List the other cards that taking these back would move. Returns whether there are any."""
    if not (affected := await fleet.affected_by_all(which, action)):
        return False
    # On standard error, since scripts read a revert card's id from standard output.
    ids = [card.id for card in await fleet.look_up(which, action)]
    complain(f"Taking {listed(ids)} back also affects:")
    for each in affected:
        complain(f"  {each.id} {each.effect}")
    in_a_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    if ask and in_a_terminal and not typer.confirm("Go on?"):
        raise Refused("Nothing was changed.")
    return True


async def name_the_rest(fleet: Fleet, which: Which, taken: Iterable[Card | str]) -> None:
    """Name the cards of a group that the command did not apply to."""
    if not isinstance(which, Group):
        return
    by_stage, ids = (
        defaultdict(list),
        {each if isinstance(each, str) else each.id for each in taken},
    )
    for view in (await fleet.cards(which.name)).values():
        if view.id not in ids:
            by_stage[view.stage].append(view.id)
    for stage, rest in by_stage.items():
        complain(f"Left out ({stage}): {listed(rest)}")
