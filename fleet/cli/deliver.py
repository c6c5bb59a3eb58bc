"""`fleet deliver`, `pr` and `sync`."""

from typing import TYPE_CHECKING, Annotated

import typer

from board.errors import InvalidInput
from fleet.api import Fleet
from fleet.cli.options import CardIds, NoSandbox
from fleet.cli.output import indented, say
from fleet.exit_codes import Exit

if TYPE_CHECKING:
    from fleet.api.delivering import Delivery, Synced


async def deliver(card_ids: CardIds = None, no_sandbox: NoSandbox = False) -> Exit:
    """Move landed cards to their base: these with their ancestors, or all that may go."""
    async with Fleet.open(sandbox=not no_sandbox) as fleet:
        return _report(await fleet.deliver(card_ids or ()))


async def pull_request(
    card_ids: CardIds = None,
    each: Annotated[
        bool, typer.Option("--each", help="Open one request for each card: these, or all landed.")
    ] = False,
    unfinished: Annotated[
        bool, typer.Option("--unfinished", help="Push unfinished cards too, for the next clone.")
    ] = False,
    no_sandbox: NoSandbox = False,
) -> Exit:
    """Push the cards that may be delivered, and open a pull request."""
    if card_ids and not each:
        raise InvalidInput("One request takes all cards that may go.", "To name cards, add --each.")
    async with Fleet.open(sandbox=not no_sandbox) as fleet:
        if not each:
            return _report(await fleet.pr(unfinished=unfinished))
        return _report_sync(await fleet.pr_each(card_ids or (), unfinished=unfinished))


async def sync(no_sandbox: NoSandbox = False) -> Exit:
    """Read the forge's merges, comments, checks and issues, and update the pull requests."""
    async with Fleet.open(sandbox=not no_sandbox) as fleet:
        return _report_sync(await fleet.sync())


def _report_sync(synced: "Synced") -> Exit:
    for line in synced.lines or ["Nothing has changed."]:
        say(line)
    for title, reasons in (("Waiting:", synced.waiting), ("Not synced:", synced.failed)):
        if reasons:
            say((title, "bold"))
        for name, reason in reasons.items():
            say(indented(f"{name}: {reason}", 2))
    if synced.has_work:
        say(("Next: ", "bold"), "fleet run, and then fleet sync")
    return Exit.FAILED if synced.failed else Exit.DONE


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
    return Exit.DONE if delivery.complete and not delivery.lacks_request else Exit.FAILED
