"""`fleet eval`."""

from typing import Annotated, Any

import typer

from fleet.api import Fleet
from fleet.cli.options import AsJson, Jobs, NoSandbox
from fleet.cli.output import complain, say_json
from fleet.exit_codes import Exit

_MAX_COMMITS = 100_000


def _repeatable(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{text} Repeatable.", show_default=False)


def _number(text: str) -> Any:
    return typer.Option(metavar="N", min=1, max=_MAX_COMMITS, help=text)


async def evaluate(
    revision: Annotated[
        str,
        typer.Argument(metavar="[REVISION]", help="The newest commit, or a range such as v1..v2."),
    ] = "HEAD",
    models: Annotated[
        list[str] | None, _repeatable("--model", "NAME", "Try [models.NAME] from fleet.toml.")
    ] = None,
    agents: Annotated[
        list[str] | None, _repeatable("--agent", "NAME", "Try an external agent or a role.")
    ] = None,
    tasks: Annotated[int, _number("How many tasks to make.")] = 20,
    commits: Annotated[int, _number("How many commits to look at, at most.")] = 300,
    verify: Annotated[
        list[str] | None,
        _repeatable(
            "--verify",
            "CMD",
            "Run the tests with this, and not with the project's checks. "
            "{tests} stands for a commit's test files.",
        ),
    ] = None,
    tests: Annotated[
        list[str] | None, _repeatable("--tests", "GLOB", "More paths that count as tests.")
    ] = None,
    jobs: Jobs = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only find and list the tasks. No model is needed.")
    ] = False,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Discard the saved tasks and these models' results.")
    ] = False,
    as_json: AsJson = False,
    no_sandbox: NoSandbox = False,
) -> Exit:
    """Measure how many of this repository's own commits a model can make. Nothing lands."""
    from fleet.api import running
    from fleet.cli import eval_output
    from fleet.evaluation import evaluating

    options = evaluating.EvalOptions(
        revision,
        tasks,
        commits,
        models or (),
        agents or (),
        verify or (),
        tests or (),
        fresh,
        dry_run,
    )
    async with Fleet.open(sandbox=not no_sandbox) as fleet:
        config = running.adjusted(fleet.config(), jobs)
        done = await evaluating.evaluate(fleet.project, config, options, eval_output.EvalProgress())
        is_shallow = await fleet.project.repository.is_shallow()
    if as_json:
        say_json(eval_output.as_json(done), indent=2)
    elif done.tasks:
        eval_output.show(done)
    if not done.tasks:
        raise eval_output.no_task(done.left_out, is_shallow=is_shallow)
    if len(done.tasks) < tasks:
        complain(eval_output.too_few(done, options, is_shallow=is_shallow))
    if done.stopped_by:
        complain(f"Stopped early: {done.stopped_by}\nRun the same command again to go on.")
    return Exit.STOPPED if done.stopped_by else Exit.DONE
