"""What `fleet add` prints after an import, or in its place."""

from typing import TYPE_CHECKING

from board.cards import Card, State
from fleet.cli.output import complain, say
from fleet.formatting import count, listed

if TYPE_CHECKING:
    from board.plans.matching import PlanChanges


def report_import(changes: "PlanChanges", *, dry_run: bool) -> None:
    """Print the ids on standard output, for scripts, and the rest on standard error."""
    added, updated, left = changes.added, changes.updated, changes.left_alone
    if dry_run:
        for verb, cards in (("add", added), ("update", updated), ("cancel", changes.cancelled)):
            for card in cards:
                say(
                    (f"{verb:<7}", "dim"),
                    (card.id, "bold"),
                    f"  {card.spec.title}",
                    (_about(card), "dim"),
                )
    elif changes.ids:
        say("\n".join(changes.ids))
    if changes.tool:
        complain(f"Read as a backlog of {changes.tool}.")
    unchanged = len(changes.ids) - len(added) - len(updated) - len(left)
    add, update = ("Would add", "update") if dry_run else ("Added", "updated")
    complain(
        f"{add} {count(len(added), 'card')}, {update} {len(updated):,}, {unchanged:,} unchanged."
    )
    if left:
        names = listed([f"{card.id} ({card.state})" for card in left])
        complain(f"Left {count(len(left), 'card')} alone: {names}")
    if changes.cancelled and not dry_run:
        complain(f"Cancelled, as ended there: {listed([card.id for card in changes.cancelled])}")
    for each in changes.schedules:
        complain(f"Recurring: {each.id}, at {each.every}. A run adds its cards.")
    for line in changes.omissions.lines(in_full=dry_run):
        complain(line)


def _about(card: Card) -> str:
    spec = card.spec
    facts = [
        "draft" if card.state is State.DRAFT else "",
        f"priority {spec.priority}" if spec.priority else "",
        f"after {', '.join(spec.all_after)}" if spec.all_after else "",
        *(f"check: {command}" for command in spec.verify),
        *(f"accept: {criterion}" for criterion in spec.accept),
    ]
    return f"  ({'; '.join(filter(None, facts))})" if any(facts) else ""
