"""`fleet status` and `stop`."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from fleet.api import Fleet
from fleet.cli.groups import show_group
from fleet.cli.options import AsJson
from fleet.cli.output import badge, indented, say, say_json
from fleet.cli.show import EMPTY
from fleet.formatting import count, duration, listed, one_line
from fleet.views import CardView
from fleet.views.groups import apart

if TYPE_CHECKING:
    from fleet.api.status import Status

_NO_RUN = "No run is going."


async def status(as_json: AsJson = False) -> None:
    """Show whether a run is going, and what needs you."""
    async with Fleet.open() as fleet:
        now = await fleet.status()
    if as_json:
        say_json(now.as_json(), indent=2)
        return
    _show_run(now)
    counts = ", ".join(f"{number} {stage}" for stage, number in now.counts.items())
    say(f"{count(len(now.cards), 'card')}: {counts}." if now.cards else EMPTY)
    for warning in now.warnings:
        say((f"\n{warning}", "yellow"))
    singles, groups = apart(now.cards.values())
    if needs := [view for view in singles if view.needs_person]:
        say(("\nNeeds you", "bold"))
    for view in needs:
        _show_need(view)
    for group in (each for each in groups if not each.is_over):
        say()
        show_group(group, with_steps=True)
    if now.to_deliver:
        say(("\nReady to deliver: ", "bold"), listed([view.id for view in now.to_deliver]))
    if now.flaky:
        say(("\nFlaky tests: ", "bold"), listed(now.flaky))
    if steps := list(_next_steps(now)):
        say(("\nNext: ", "bold"), "\n      ".join(steps))


async def stop() -> None:
    """End the run on this board, as Ctrl-C does, and wait for it."""
    async with Fleet.open() as fleet:
        run = await fleet.stop()
    say(f"Stopped the run (process {run.pid}). All work so far is kept." if run else _NO_RUN)


def _show_run(now: "Status") -> None:
    if now.run:
        since = now.run.since.astimezone()
        age = duration(max((datetime.now(UTC) - since).total_seconds(), 0))
        say(f"A run is going: process {now.run.pid}, since {since:%Y-%m-%d %H:%M} ({age}).")
    elif now.problem:
        say(f"{_NO_RUN} The last one ended early:\n", (indented(now.problem), "yellow"))
    else:
        say(_NO_RUN)


def _show_need(view: CardView) -> None:
    say("  ", badge(view), f"  {view.id}: {view.card.spec.title}")
    if view.reason:
        say(indented(one_line(view.reason), 15))
    say(indented(view.next_step or "", 15))


def _next_steps(now: "Status") -> Iterator[str]:
    if not now.run and now.counts.keys() & {"ready", "to merge"}:
        yield "fleet run"
    yield from (group.next_step for group in now.groups.values() if group.next_step)
    if now.to_deliver:
        yield "fleet deliver, or fleet pr"
