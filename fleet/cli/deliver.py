"""`fleet deliver`, `pr` and `sync`."""

from typing import TYPE_CHECKING, Annotated

import typer

from board.errors import InvalidInput
from fleet.api import Fleet, performing
from fleet.cli.options import CardIds, NoSandbox
from fleet.cli.output import say_lines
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
    say_lines(performing.sync_report(synced).lines)
    return Exit.FAILED if synced.failed else Exit.DONE


def _report(delivery: "Delivery") -> Exit:
    say_lines(performing.delivery_report(delivery).lines)
    return Exit.DONE if delivery.complete and not delivery.lacks_request else Exit.FAILED
