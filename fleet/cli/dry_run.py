"""Prints what `fleet run --dry-run` would do."""

from collections.abc import Sequence

from fleet.api import Fleet
from fleet.api.dry_run import dry_run
from fleet.api.running import adjusted
from fleet.cli.output import say, say_json


async def show_dry_run(
    fleet: Fleet, ids: Sequence[str], jobs: str | None, *, as_json: bool
) -> None:
    config = adjusted(fleet.read_config(), jobs)
    result = await dry_run(fleet, config, ids)
    if as_json:
        waves = [[card.id for card in wave] for wave in result.waves]
        say_json({"waves": waves, "not_run": [view.card.id for view in result.not_run]})
        return
    for command in config.setup:
        say(("Setup: ", "bold"), command)
    for number, wave in enumerate(result.waves, start=1):
        say((f"Wave {number}", "bold"))
        for card in wave:
            spec = card.spec
            model = f"model {config.tier_for(spec.agent, spec.model)}"
            notes = ["an external agent" if config.external(spec.agent) else model, spec.agent]
            if spec.best_of > 1:
                notes.append(f"best of {spec.best_of}")
            if spec.review or config.reviews_before:
                notes.append("held for review")
            say(f"  {card.id}  {spec.title}", (f"  ({', '.join(filter(None, notes))})", "dim"))
            for check in config.merge_checks_for([card]) or ["none, so it lands unchecked"]:
                say((f"      check: {check}", "dim"))
    if result.not_run:
        say(("Would not run", "bold"))
    for view in result.not_run:
        say(
            f"  {view.card.id}  {view.card.spec.title}",
            (f"  ({view.reason or view.status})", "dim"),
        )
    say("This was a dry run: nothing has changed." if result.waves else "No card would run.")
