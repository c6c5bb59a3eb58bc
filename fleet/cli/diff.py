"""`fleet diff` and `open`."""

import sys

from fleet.api import Fleet, work
from fleet.cli.options import CardId
from fleet.cli.output import complain, say, write

_DIFF_STYLES = {
    "diff ": "bold",
    "+++": "bold",
    "---": "bold",
    "@@": "cyan",
    "+": "green",
    "-": "red",
}


async def diff(card_id: CardId) -> None:
    """Show what a card has changed."""
    async with Fleet.open() as fleet:
        text = await work.diff(fleet, card_id)
    if not text:
        complain(f"Card {card_id} has changed nothing.")
        return
    if not sys.stdout.isatty():  # byte for byte, so that `git apply` takes it
        write(sys.stdout, text, errors="surrogateescape")
        return
    for line in text.split("\n"):
        style = next((s for start, s in _DIFF_STYLES.items() if line.startswith(start)), None)
        say((line.removesuffix("\r"), style))


async def open_worktree(card_id: CardId) -> None:
    """Print the path of a worktree with a card's work.

    Your edits there are checked, and land together with the card.
    """
    async with Fleet.open() as fleet:
        path = await work.open_worktree(fleet, card_id, complain)
        write(sys.stdout, str(path), errors="surrogateescape")
        card = (await fleet.card(card_id)).card
    if card.landing.delivered:
        complain("This card is delivered, so fleet will not pick up edits made there.")
    elif card.is_stacked:
        complain(f"This card has landed. `fleet approve {card.id}` lands it again with your edits.")
