"""`fleet undo`, and the warning that it shares with `reject` and `rm`."""

import sys
from typing import Annotated

import typer

from board.errors import Refused
from fleet.api import Fleet
from fleet.api.retracting import reporting
from fleet.cli.options import CardId, NoSandbox
from fleet.cli.output import complain, say

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask if other cards are affected.")]


async def undo(
    card_id: CardId,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only list the cards that it would affect.")
    ] = False,
    yes: Yes = False,
    no_sandbox: NoSandbox = False,
) -> None:
    """Take a landed card back. If it is delivered, add a card that reverts it, and print its id."""
    async with Fleet.open(sandbox=not no_sandbox) as fleet, reporting(fleet, complain):
        if dry_run:
            if not await warn_of_effects(fleet, card_id, ask=False):
                say("No other card would be affected.")
            return
        await warn_of_effects(fleet, card_id, ask=not yes)
        view = await fleet.card(card_id)
        card = (await fleet.undo_all([view]))[0]
        if card.id != view.id:
            say(card.id)
            complain(
                f"{view.id} is delivered, so this new card reverts it. Next: fleet run {card.id}"
            )
        elif not (await fleet.card(card.id)).card.landing.delivered:  # it may have been too late
            say(
                f"Took {card.id} off {view.stack_branch}, and kept its work. "
                f"`fleet retry {card.id}` brings it back."
            )


async def warn_of_effects(fleet: Fleet, card_id: str, *, ask: bool) -> bool:
    """List the other cards that taking this one back would move. Returns whether there are any."""
    if not (affected := await fleet.affected_by(card_id)):
        return False
    # On standard error, since scripts read a revert card's id from standard output.
    complain(f"Taking {card_id} back also affects:")
    for each in affected:
        complain(f"  {each.id} {each.effect}")
    in_a_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    if ask and in_a_terminal and not typer.confirm("Go on?"):
        raise Refused("Nothing was changed.")
    return True
