"""Arguments and options that several commands share."""

import asyncio
from typing import Annotated, Any

import typer

from board.errors import FleetError
from fleet.api import Fleet


def complete_id(incomplete: str) -> list[str]:
    async def ids() -> list[str]:
        async with Fleet.open() as fleet:
            return await fleet.card_ids()

    try:
        return [each for each in asyncio.run(ids()) if each.startswith(incomplete)]
    except FleetError:
        return []


def id_argument(metavar: str = "ID") -> Any:
    return typer.Argument(metavar=metavar, autocompletion=complete_id, show_default=False)


CardId = Annotated[str, id_argument()]
CardIds = Annotated[list[str] | None, id_argument("[ID...]")]
GroupName = Annotated[
    str | None,
    typer.Option("--group", metavar="NAME", help="The cards of this group that it applies to."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
NoSandbox = Annotated[bool, typer.Option("--no-sandbox", help="Run commands without the sandbox.")]
Jobs = Annotated[
    str | None,
    typer.Option("--jobs", "-j", metavar="N", help="How many agents run at once, or auto."),
]
Text = Annotated[str, typer.Argument(metavar="TEXT")]
