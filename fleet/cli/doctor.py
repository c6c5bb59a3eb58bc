"""`fleet doctor`."""

from typing import Annotated

import typer

from board.events import Event, Notice
from fleet.api import Fleet
from fleet.cli.output import indented, say
from fleet.exit_codes import Exit

_LEVELS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "problem": ("✗", "red")}


async def doctor(
    notify: Annotated[
        bool, typer.Option("--notify", help="Also send a test to each address of notify.urls.")
    ] = False,
) -> Exit:
    """Check that everything is ready for a run."""
    from fleet.doctor.diagnosis import diagnose

    code = Exit.DONE
    async with Fleet.open() as fleet:
        async for finding in diagnose(fleet, _show_progress, notify=notify):
            text = indented(finding.text, 18).lstrip()
            say(_LEVELS[finding.level], (f" {finding.topic:<15} ", "bold"), text)
            if finding.level == "problem":
                code = Exit.WRONG
    return code


def _show_progress(event: Event) -> None:
    if isinstance(event, Notice):
        say((indented(event.text, 18), "dim"))
