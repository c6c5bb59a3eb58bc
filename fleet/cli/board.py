"""`fleet board`."""

import gc
import os
import sys
from contextlib import suppress

from board.errors import FleetError, InvalidInput
from fleet.api import Fleet
from fleet.api.open_board import trust_check
from fleet.cli.output import say
from fleet.exit_codes import Exit


def in_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


async def board() -> Exit:
    """Open the terminal board. `fleet` alone does the same."""
    if not in_a_terminal():
        raise InvalidInput("The board needs a terminal.", "In a pipe, use `fleet list`.")
    # Textual waits a frame before it paints, and a key press can take two frames. Keep them short.
    os.environ.setdefault("TEXTUAL_FPS", "240")
    from fleet.api.trust import refuse_if_new
    from fleet.tui.app import BoardApp

    async with Fleet.open() as fleet:
        with suppress(FleetError):  # the board can still be read
            fleet.check_trust()
        # The board takes over the terminal, so later changes are accepted with `fleet trust`.
        trust_check.set(trust_check.get() and refuse_if_new)
        app = BoardApp(fleet)
        # Painting makes many small objects, and full garbage collections would delay key presses.
        gc.freeze()
        gc.set_threshold(10_000, 20, 1000)
        await app.run_async()
    if app.state.run.pid:
        say(f"The run continues as process {app.state.run.pid}. `fleet` opens the board again.")
    return Exit.FAILED if app.return_code else Exit.DONE
