"""`fleet gc`."""

from typing import Annotated

import typer

from fleet.api import Fleet
from fleet.cli.output import say
from fleet.formatting import count, short


async def gc(
    older_than: Annotated[
        float | None,
        typer.Option(
            metavar="DAYS",
            min=0,
            max=100_000,
            help="Also delete the transcripts of cards that finished this many days ago or more.",
        ),
    ] = None,
) -> None:
    """Free disk space without losing any work."""
    from fleet.api.garbage_collection import collect_garbage

    async with Fleet.open() as fleet:
        done = await collect_garbage(fleet, older_than)
    say(f"Freed {short(done.freed_bytes)}B.")
    if done.archives:
        say(f"Dropped {count(done.archives, 'archive')} of landed work, for `git gc` to free.")
    for branch in done.branches:
        say(f"Deleted the branch {branch}, which had nothing to deliver.")
    if older_than is not None:
        say(f"Deleted {count(done.transcripts, 'transcript')}.")
    for kept in done.kept:
        say(f"Kept {kept}.")
