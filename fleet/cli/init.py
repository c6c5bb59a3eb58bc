"""`fleet init` and `schema`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import typer

from board.errors import FleetError
from fleet.cli.output import indented, say, say_json
from fleet.project import Project


async def init() -> None:
    """Write a fleet.toml with the project's detected checks and setup commands."""
    from fleet.api import trust
    from fleet.config.grants import added_by
    from fleet.config.schema import Config
    from fleet.config.starter import write_starter
    from fleet.doctor.hook_checks import hook_report

    project = await Project.find(Path.cwd())
    found = write_starter(checkout := project.checkout)
    # Only the new file is accepted, and not the skills that came with the checkout.
    with suppress(FleetError):  # `doctor` reports a fault in the user's own config
        trust.accept(project, added_by(checkout))
    say(f"Wrote {checkout / 'fleet.toml'}.")
    say(
        f"  verify: {'; '.join(found.verify) or 'no tests found. Set it, or cards land unchecked.'}"
    )
    if found.setup:
        say(f"  setup:  {'; '.join(found.setup)}")
    if hooks := hook_report(checkout, Config(verify=found.verify, setup=found.setup)):
        text = indented("\n".join(hooks.lines), 10).lstrip()
        say(f"  hooks:  {text}")
    say('Next: fleet doctor, then fleet add "What to do"')


async def schema(kind: Annotated[Literal["plan", "config"], typer.Argument()]) -> None:
    """Print the JSON Schema of plan files or of fleet.toml."""
    from fleet.config.json_schemas import schema_of

    say_json(schema_of(kind), indent=2)
