"""Wraps every command with an event loop, signal handling, error messages and an exit code."""

import asyncio
import functools
import signal
import sys
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from board.errors import FleetError
from fleet.api.open_board import trust_check
from fleet.cli import trust
from fleet.cli.arguments import check_arguments
from fleet.cli.output import complain
from fleet.exit_codes import Exit
from fleet.os_errors import translated_os_errors

Command = Callable[..., Coroutine[Any, Any, Exit | None]]


def as_command(command: Command) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        try:
            check_arguments(arguments.values())
            with translated_os_errors():
                code = asyncio.run(_stoppable(command(**arguments)))
        except FleetError as error:
            with suppress(OSError):  # the output may be going to the disk that is full
                complain(f"error: {error}")
            code = Exit.for_error(error)
        except (asyncio.CancelledError, KeyboardInterrupt):
            complain("Interrupted. All work so far is kept.")
            code = Exit.INTERRUPTED
        sys.exit(code or Exit.DONE)

    return run


async def _stoppable(work: Coroutine[Any, Any, Exit | None]) -> Exit | None:
    """The first signal cancels the work, which then cleans up. A second Ctrl-C ends the process."""
    trust_check.set(trust.ask_if_new if trust.can_ask() else None)
    loop, task = asyncio.get_running_loop(), asyncio.ensure_future(work)
    signals = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # nohup ignores it
        signals.append(signal.SIGHUP)

    def stop() -> None:
        if not task.cancelling():
            task.cancel()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    for number in signals:
        loop.add_signal_handler(number, stop)
    return await task
