"""`fleet deliver`, `pr` and `sync`."""

from typing import TYPE_CHECKING, Annotated

import typer

from fleet.api import Fleet, performing
from fleet.api.choosing import which_of
from fleet.cli.many import name_the_rest
from fleet.cli.options import CardIds, GroupName, NoSandbox
from fleet.cli.output import say_lines
from fleet.exit_codes import Exit

if TYPE_CHECKING:
    from fleet.api.delivering import Delivery, Synced


async def deliver(
    card_ids: CardIds = None, group: GroupName = None, no_sandbox: NoSandbox = False
) -> Exit:
    """Move landed cards to their base: these with their ancestors, or all that may go."""
    which = card_ids or () if group is None else which_of(card_ids, group)
    async with Fleet.open(sandbox=not no_sandbox) as fleet:
        code = _report(delivery := await fleet.deliver(which))
        await name_the_rest(fleet, which, delivery.delivered)
        return code


async def pull_request(
    card_ids: CardIds = None,
    group: GroupName = None,
    each: Annotated[
        bool, typer.Option("--each", help="Open one request for each card: these, or all landed.")
    ] = False,
    unfinished: Annotated[
        bool, typer.Option("--unfinished", help="Push unfinished cards too, for the next clone.")
    ] = False,
    no_sandbox: NoSandbox = False,
) -> Exit:
    """Open a pull request: for these cards, for a group, or for all that may be delivered."""
    which = card_ids or () if group is None else which_of(card_ids, group)
    async with Fleet.open(sandbox=not no_sandbox) as fleet:
        if each:
            return _report_sync(await fleet.pr_each(which, unfinished=unfinished))
        code = _report(delivery := await fleet.pr(which, unfinished=unfinished))
        await name_the_rest(fleet, which, delivery.delivered)
        return code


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
