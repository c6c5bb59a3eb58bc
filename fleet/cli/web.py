"""`fleet web`."""

from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from board.errors import FleetError
from fleet.api import Fleet
from fleet.api.open_board import trust_check
from fleet.cli.output import complain
from mcp_servers.loopback import LOOPBACK


async def web(
    repositories: Annotated[
        list[Path] | None, typer.Argument(metavar="[REPOSITORY]...", show_default=False)
    ] = None,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any.")] = 7420,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="The address to listen on.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A name by which you reach this machine. Repeatable."),
    ] = None,
) -> None:
    """Serve the boards of these repositories, or of this one, to a browser."""
    from fleet.api.trust import refuse_if_new
    from fleet.web.server import serve

    def ready(address: str) -> None:
        print(address, flush=True)
        complain("Whoever has this address can run commands here. Ctrl-C stops the server.")
        if host not in LOOPBACK:
            complain("It is not encrypted, so use it only on a private network that is.")

    async with AsyncExitStack() as stack:
        opened = [
            await stack.enter_async_context(Fleet.open(each)) for each in repositories or [Path()]
        ]
        fleets = list({fleet.project.git_dir: fleet for fleet in opened}.values())
        for fleet in fleets:
            with suppress(FleetError):  # its board can still be read
                fleet.check_trust()
        # No one is at the terminal later, so changes are accepted with `fleet trust`.
        trust_check.set(trust_check.get() and refuse_if_new)
        await serve(fleets, host, port, allow_host or (), ready)
