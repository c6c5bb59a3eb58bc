"""The list of commands."""

import os
from pathlib import Path
from typing import Annotated

import typer

from fleet.cli import (
    add,
    board,
    card_actions,
    check,
    decide,
    deliver,
    demo,
    diff,
    doctor,
    evaluate,
    export,
    gc,
    init,
    log,
    mcp,
    plan,
    replay,
    run,
    serve,
    show,
    stats,
    status,
    trust,
    web,
)
from fleet.cli.command import Command, as_command
from fleet.cli.output import complain, reopen_closed_streams
from fleet.exit_codes import Exit

app = typer.Typer(
    help="Hand a backlog to a fleet of coding agents, and come back to a verified branch.",
    epilog="To start, run fleet init in your repository, or fleet demo anywhere.",
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

COMMANDS: dict[str, Command] = {
    "board": board.board,
    "web": web.web,
    "init": init.init,
    "add": add.add,
    "plan": plan.plan,
    "run": run.run,
    "status": status.status,
    "stop": status.stop,
    "deliver": deliver.deliver,
    "pr": deliver.pull_request,
    "sync": deliver.sync,
    "list": show.list_cards,
    "show": show.show,
    "log": log.log,
    "diff": diff.diff,
    "graph": show.graph,
    "stats": stats.stats,
    "export": export.export,
    "replay": replay.replay,
    "eval": evaluate.evaluate,
    "check": check.check,
    "open": diff.open_worktree,
    **card_actions.COMMANDS,
    "decide": decide.decide,
    "decisions": decide.decisions,
    "gc": gc.gc,
    "doctor": doctor.doctor,
    "trust": trust.trust,
    "schema": init.schema,
    "demo": demo.demo,
}
MCP_COMMANDS: dict[str, Command] = {
    "list": mcp.list_tools,
    "call": mcp.call,
    "login": mcp.login,
    "logout": mcp.logout,
    "serve": mcp.serve,
    "workspace": mcp.workspace,
}

mcp_app = typer.Typer(
    help="List and call the agents' tools, or serve the board over MCP.", no_args_is_help=True
)
app.add_typer(mcp_app, name="mcp")
for group, commands in ((app, COMMANDS), (mcp_app, MCP_COMMANDS)):
    for name, command in commands.items():
        group.command(name)(as_command(command))
app.command("land", help="Another name for deliver.")(as_command(deliver.deliver))
app.command("serve", context_settings={"ignore_unknown_options": True})(as_command(serve.serve))


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"fleet {version('fleet-kanban')}")
        raise typer.Exit


def _change_folder(folders: list[Path] | None) -> None:
    """Go to each -C folder. As in git, each is relative to the one before it."""
    reopen_closed_streams()
    for folder in folders or ():
        try:
            os.chdir(folder)
            os.environ["PWD"] = str(Path.cwd())
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            complain(f"error: Cannot work in {folder}: {cause}.\nGive -C a folder of your project.")
            raise typer.Exit(Exit.WRONG) from None


@app.callback(invoke_without_command=True)
def _main(
    context: typer.Context,
    _folders: Annotated[
        list[Path] | None,
        typer.Option(
            "-C",
            metavar="DIR",
            callback=_change_folder,
            readable=False,
            help="Work as if fleet had been started in this folder.",
        ),
    ] = None,
    _version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    reopen_closed_streams()
    if context.invoked_subcommand is not None:
        return
    if board.in_a_terminal():
        as_command(board.board)()
    print(context.get_help())
