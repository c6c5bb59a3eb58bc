"""`fleet undo`."""

from typing import Annotated

import typer

from board.actions import Action
from fleet.api import Fleet
from fleet.api.choosing import which_of
from fleet.api.retracting import reporting
from fleet.cli.many import Yes, name_the_rest, warn_of_effects
from fleet.cli.options import CardIds, GroupName, NoSandbox
from fleet.cli.output import complain, say


async def undo(
    card_ids: CardIds = None,
    group: GroupName = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only list the cards that it would affect.")
    ] = False,
    yes: Yes = False,
    no_sandbox: NoSandbox = False,
) -> None:
    """Take landed cards back. For a delivered one, add a card that reverts it, and print its id."""
    which = which_of(card_ids, group)
    async with Fleet.open(sandbox=not no_sandbox) as fleet, reporting(fleet, complain):
        if dry_run:
            if not await warn_of_effects(fleet, which, Action.UNDO, ask=False):
                say("No other card would be affected.")
            return
        # Cards of the group that land while the person is asked are not taken.
        cards = await fleet.look_up(which, Action.UNDO)
        ids = card_ids or [card.id for card in cards]
        await warn_of_effects(fleet, [card.id for card in cards], Action.UNDO, ask=not yes)
        results, views = await fleet.undo_all(ids), await fleet.cards()
        for card, result in zip(cards, results, strict=True):
            if result.id != card.id:
                say(result.id)
                complain(
                    f"{card.id} is delivered, so this new card reverts it. "
                    f"Next: fleet run {result.id}"
                )
            elif not views[card.id].card.landing.delivered:  # it may have been too late
                say(
                    f"Took {card.id} off {views[card.id].stack_branch}, and kept its work. "
                    f"`fleet retry {card.id}` brings it back."
                )
        await name_the_rest(fleet, which, cards)
