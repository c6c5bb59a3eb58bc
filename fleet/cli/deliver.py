"""`fleet deliver` and `pr`."""

from typing import TYPE_CHECKING, Annotated

import typer

from fleet.api import Fleet
from fleet.cli.options import CardIds, NoSandbox, configured
from fleet.cli.output import indented, say
from fleet.exit_codes import Exit

if TYPE_CHECKING:
    from fleet.api.delivering import Delivery


async def deliver(card_ids: CardIds = None, no_sandbox: NoSandbox = False) -> Exit:
    """Move landed cards to their base: these with their ancestors, or all that may go."""
    async with Fleet.open() as fleet:
        return _report(await fleet.deliver(card_ids or (), sandbox=not no_sandbox))


async def pull_request(
    unfinished: Annotated[
        bool, typer.Option("--unfinished", help="Push unfinished cards too, for the next clone.")
    ] = False,
    no_sandbox: NoSandbox = False,
) -> Exit:
    """Push the cards that may be delivered, and open a pull request."""
    from fleet.api import delivering

    async with Fleet.open() as fleet:
        config = configured(fleet, no_sandbox)
        return _report(await delivering.pull_request(fleet, config, unfinished=unfinished))


def _report(delivery: "Delivery") -> Exit:
    if not delivery.moves:
        say(delivery.headline)
    unchecked = set(delivery.unchecked)
    for move in delivery.moves:
        say(move.headline)
        for commit in move.commits:
            note = "  (unchecked)" if unchecked.intersection(commit.cards) else ""
            say((f"  {commit.id[:8]} ", "dim"), commit.subject, (note, "yellow"))
    if delivery.stayed:
        say(("Not delivered:", "bold"))
    for name, reason in delivery.stayed.items():
        say(indented(f"{name}: {reason}", 2))
    for note in delivery.notes:
        say(note)
    if not delivery.complete:
        say(("Next: ", "bold"), "fleet run, and then deliver again")
    return Exit.DONE if delivery.complete else Exit.FAILED
