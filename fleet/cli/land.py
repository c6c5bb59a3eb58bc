"""`fleet land` and `pr`."""

from typing import TYPE_CHECKING, Annotated

import typer

from fleet.api import Fleet
from fleet.cli.options import NoSandbox, configured
from fleet.cli.output import say

if TYPE_CHECKING:
    from fleet.api.delivering import Delivery


async def land(no_sandbox: NoSandbox = False) -> None:
    """Fast-forward your branch to the landed work."""
    from fleet.api import delivering

    async with Fleet.open() as fleet:
        delivery = await delivering.land(fleet, configured(fleet, no_sandbox))
    _report(delivery)


async def pull_request(
    unfinished: Annotated[
        bool,
        typer.Option(
            "--unfinished",
            help="Also push unfinished cards, so that another clone can continue them.",
        ),
    ] = False,
    no_sandbox: NoSandbox = False,
) -> None:
    """Push the landed work, and open a pull request."""
    from fleet.api import delivering

    async with Fleet.open() as fleet:
        delivery = await delivering.pull_request(
            fleet, configured(fleet, no_sandbox), unfinished=unfinished
        )
    _report(delivery)


def _report(delivery: "Delivery") -> None:
    say(delivery.headline)
    unchecked = {view.card.id for view in delivery.cards if not view.card.landing.checked}
    for commit in delivery.commits:
        note = "  (unchecked)" if unchecked.intersection(commit.cards) else ""
        say((f"  {commit.id[:8]} ", "dim"), commit.subject, (note, "yellow"))
    if delivery.note:
        say(delivery.note)
