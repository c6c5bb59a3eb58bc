"""`fleet demo`."""

from fleet.api.open_board import trust_check
from fleet.cli.board import in_a_terminal
from fleet.cli.output import say
from fleet.exit_codes import Exit


async def demo() -> Exit:
    """Watch agents build a small tool in a scratch project."""
    from fleet.api import delivering
    from fleet.cli import progress
    from fleet.demo import Demo
    from fleet.reports.run_report import RunReport
    from fleet.tui.app import BoardApp

    trust_check.set(None)  # the project is fleet's own
    async with Demo.create() as demo:
        say(demo.introduction, "\n")
        if in_a_terminal():
            await BoardApp(
                demo.fleet, ("fleet.cli.demo_runner",), welcome=demo.introduction
            ).run_async()
            await demo.fleet.stop()
        else:
            with progress.watching(demo.fleet) as observer:
                await demo.run(observer)
        report = RunReport({}, await demo.fleet.cards(), base_is_remote=False)
        progress.list_results(report)
        await delivering.deliver(demo.fleet, demo.config)
        say(await demo.closing_text(report))
    return report.exit_code
