"""`fleet decide` and `fleet decisions`, and the `--decide` of `reject` and `answer`."""

import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Annotated

import typer

from board.cards import Card
from board.errors import Refused
from board.steering import Directive
from fleet.api import Fleet, deciding
from fleet.api.retracting import reporting
from fleet.cli.options import AsJson, NoSandbox, Text
from fleet.cli.output import complain, indented, say, say_json

Decide = Annotated[
    bool,
    typer.Option(
        "--decide", help="Make this a decision for the card's group, or with none for the board."
    ),
]


async def decide(
    text: Text,
    group: Annotated[
        str | None, typer.Option(metavar="NAME", help="Bind only this group's cards.")
    ] = None,
    from_now: Annotated[bool, typer.Option("--from-now", help="Leave landed cards alone.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    no_sandbox: NoSandbox = False,
) -> None:
    """Say something once, for every undelivered card to follow. Prints the decision's id."""
    from fleet.api.background import is_running  # slow to load

    async with Fleet.open(sandbox=not no_sandbox) as fleet, reporting(fleet, complain):
        wanted = deciding.proposed(text, group, from_now=from_now)
        await _list_reach(fleet, wanted, ask=not yes)
        decision = await deciding.decide(fleet, wanted)
        say(decision.id)
        await deciding.rebuild(fleet)
        if decision.unheard_by and not is_running(fleet):
            complain("Next: fleet run")


async def decisions(
    as_json: AsJson = False,
    drop: Annotated[
        str | None, typer.Option(metavar="ID", help="Drop this decision. Finished work stays.")
    ] = None,
) -> None:
    """List the decisions that hold, or drop one."""
    async with Fleet.open() as fleet:
        if drop is not None:
            dropped = await deciding.drop(fleet, drop)
            if not as_json:
                say(f"Dropped {dropped.id}: {dropped.text}")
                return
        found = await deciding.decisions(fleet)
    if as_json:
        say_json([each.as_json() for each in found], indent=2)
        return
    if not found:
        say('No decision holds. Make one: fleet decide "What every card must do"')
    for each in found:
        say((each.id, "bold"), (f"  {each.scope}; {each.progress}", "dim"))
        if each.question:
            say((indented(f"Asked: {each.question}"), "dim"))
        say(indented(each.text))


@asynccontextmanager
async def also_deciding(
    fleet: Fleet, text: str, cards: Sequence[Card], *, decides: bool, ask: bool
) -> AsyncIterator[None]:
    """If it `decides`, make a decision of what the block tells the cards, and then rebuild."""
    if not (decides and cards):
        yield
        return
    wanted = deciding.for_cards(text, cards)
    await _list_reach(fleet, wanted, ask=ask)
    yield
    say(f"Decided {(await deciding.decide(fleet, wanted)).id}.")
    await deciding.rebuild(fleet)


async def _list_reach(fleet: Fleet, wanted: Directive, *, ask: bool) -> None:
    # On standard error, since scripts read the decision's id from standard output.
    complain(await deciding.reach(fleet, wanted))
    if ask and sys.stdin.isatty() and sys.stdout.isatty() and not typer.confirm("Go on?"):
        raise Refused("Nothing was changed.")
