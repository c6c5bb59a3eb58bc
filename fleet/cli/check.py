"""`fleet check`."""

from typing import Annotated

import typer

from fleet.api import Fleet
from fleet.cli.options import NoSandbox
from fleet.cli.output import say
from fleet.exit_codes import Exit


async def check(
    commit: Annotated[str, typer.Argument(metavar="COMMIT")],
    command: Annotated[str, typer.Argument(metavar="CMD")],
    no_sandbox: NoSandbox = False,
) -> Exit:
    """Run a command as a check, in a clean checkout of a commit. This repeats a finding."""
    from fleet.api.running import check_commit
    from fleet.test_results.cases import CaseState

    async with Fleet.open(sandbox=not no_sandbox) as fleet:
        result = await check_commit(fleet, fleet.config(), commit, command)
    counts = (f"{len(cases):,} {state}" for state in CaseState if (cases := result.having(state)))
    say(result.output)
    say((f"It {result.verdict}. Tests: {', '.join(counts) or 'none reported'}.", "bold"))
    return Exit.DONE if result.ok else Exit.FAILED
