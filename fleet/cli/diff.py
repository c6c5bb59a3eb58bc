"""`fleet diff` and `open`."""

import os
import shutil
import sys
from tempfile import TemporaryFile
from typing import Annotated

import typer

from fleet.api import Fleet, work
from fleet.cli.options import CardId, CardIds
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


async def diff(
    card_ids: CardIds = None,
    stat: Annotated[bool, typer.Option("--stat", help="Only count each file's changes.")] = False,
    since_review: Annotated[
        bool, typer.Option("--since-review", help="Only what changed since you last decided.")
    ] = False,
) -> None:
    """Show what these cards have changed, or with no id the whole stack."""
    from fleet.api import diffs  # slow to load

    ids, width = card_ids or [], shutil.get_terminal_size().columns if stat else None
    async with Fleet.open() as fleet:
        sections = await diffs.sections(fleet, ids, since_review=since_review)
        if not sections:
            complain("No card is on the stack. `fleet diff ID` shows any other card's work.")
        for section in sections:
            with TemporaryFile() as file:
                await diffs.copy(fleet, section, file, stat_width=width)
                if not file.tell():
                    since = " since the last review" if since_review else ""
                    complain(f"Nothing has changed{since} in {section.heading}")
                elif len(ids) != 1:
                    say((f"# {section.heading}", "yellow"))  # `git apply` skips this line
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
