"""`fleet diff` and `open`."""

import os
import sys
from tempfile import TemporaryFile

from fleet.api import Fleet, work
from fleet.cli.options import CardId
from fleet.cli.output import complain, say, write

_BLOCK_BYTES = 500_000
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
    with TemporaryFile() as file:
        async with Fleet.open() as fleet:
            await work.copy_diff(fleet, await work.look_at(fleet, card_id), file)
        if not file.tell():
            complain(f"Card {card_id} has changed nothing.")
        file.seek(0)
        while lines := file.readlines(_BLOCK_BYTES):
            _print_diff(os.fsdecode(b"".join(lines)).removesuffix("\n"))


def _print_diff(text: str) -> None:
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
