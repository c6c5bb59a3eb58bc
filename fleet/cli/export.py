"""`fleet export`."""

from typing import Annotated, Literal

import typer

from fleet.api import Fleet
from fleet.cli.options import CardIds
from fleet.cli.output import complain, say_json


async def export(
    card_ids: CardIds = None,
    form: Annotated[
        Literal["trl", "atif"], typer.Option("--format", help="The format of the training data.")
    ] = "trl",
) -> None:
    """Print finished cards' conversations as training data, one per line."""
    from fleet.api import exporting

    lines = 0
    async with Fleet.open() as fleet:
        async for record in exporting.export(fleet, form, card_ids or ()):
            say_json(record)
            lines += 1
    if not lines:
        complain("There is no finished conversation to export.")
