"""`fleet run`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from board.errors import InvalidInput
from fleet.api import Fleet
from fleet.cli.options import CardIds, Jobs, NoSandbox
from fleet.exit_codes import Exit


async def run(
    card_ids: CardIds = None,
    jobs: Jobs = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print events as JSON, one per line.")
    ] = False,
    allow_failing_base: Annotated[
        bool,
        typer.Option(
            "--allow-failing-base", help="Run even if the checks already fail on the base."
        ),
    ] = False,
    no_sandbox: NoSandbox = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep running, and start new cards as they are added.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would run.")] = False,
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a JUnit XML report.")
    ] = None,
    summary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a Markdown summary.")
    ] = None,
) -> Exit:
    """Run all cards, or the given ones and the cards that they depend on."""
    from fleet.api.warming_up import warmed_up

    _check_report_paths(junit, summary)
    ids = card_ids or ()
    async with Fleet.open(sandbox=not no_sandbox) as fleet, warmed_up(fleet.project):
        from fleet.api.ci_reports import writing_reports
        from fleet.cli import progress
        from fleet.cli.dry_run import show_dry_run

        if dry_run:
            await show_dry_run(fleet, ids, jobs, as_json=as_json)
            return Exit.DONE
        async with writing_reports(fleet, ids, junit=junit, summary=summary):
            fleet.check_trust()  # before the progress display takes the terminal
            with progress.as_json() if as_json else progress.watching(fleet, ids) as observer:
                report = await fleet.run(
                    ids,
                    on_event=observer,
                    jobs=jobs,
                    allow_failing_base=allow_failing_base,
                    watch=watch,
                )
    if not as_json:
        progress.summarise(report)
    return report.exit_code


def _check_report_paths(*paths: Path | None) -> None:
    """Refuse a path that cannot take its report, before the run and not after it."""
    files = []
    for path in filter(None, paths):
        target = Path(os.path.realpath(path))
        if (
            path.is_symlink()
            and not path.exists()
            and (target.is_symlink() or not target.parent.is_dir())
        ):
            raise InvalidInput(f"The link {path} leads nowhere.", "Name a file that you may write.")
        # Two reports can share a device or a pipe, such as /dev/stdout.
        if not path.is_relative_to("/dev") and (path.is_file() or not path.exists()):
            files.append(target)
    if len(set(files)) < len(files):
        raise InvalidInput("--junit and --summary name the same file.", "Give each its own file.")
