"""`fleet pause`, `resume` and `ask`."""

from typing import Annotated

import typer

from fleet.api import Fleet
from fleet.cli.options import CardId
from fleet.cli.output import say


async def pause(card_id: CardId) -> None:
    """Stop a card's agent between two turns, or keep a queued card from starting."""
    async with Fleet.open() as fleet:
        view = await fleet.card((await fleet.pause(card_id)).id)
    when = "will pause when its agent's turn ends" if view.status == "running" else "is paused"
    say(f"{view.id} {when}. `fleet resume {view.id}` lets it go on.")


async def resume(card_id: CardId) -> None:
    """Let a paused card go on."""
    async with Fleet.open() as fleet:
        card = await fleet.resume(card_id)
        is_running = (await fleet.status()).run is not None
    say(f"Resumed {card.id}.", "" if is_running else " Next: fleet run")


async def ask(card_id: CardId, text: Annotated[str, typer.Argument(metavar="TEXT")]) -> None:
    """Ask a card's agent a question. Nothing changes."""
    async with Fleet.open() as fleet:
        say(await fleet.ask(card_id, text))
