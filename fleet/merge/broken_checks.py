"""Flags a card that breaks the own check of an earlier card, which is not yet delivered.

The merge queue runs only the checks of the cards that it lands. Running those of the whole stack
each time would take n squared, so they are run when a run ends, and before a delivery.
"""

from collections.abc import Sequence
from dataclasses import replace

from board.cards import Card
from board.events import CardGraded
from board.evidence import Finding, Grade, Severity
from fleet.gates.checks import Checks
from fleet.gates.evidence.inquiry import repeat
from fleet.merge import conditions
from fleet.merge.build import Change
from fleet.merge.stack import Stack


async def flag_breakers(checks: Checks, stack: Stack) -> None:
    changes = (await stack.snapshot()).changes
    # Each check, with the place of the latest card that has it, and so has passed it.
    owners = {
        command: (place, change.card)
        for place, change in enumerate(changes)
        if change.card
        for command in change.card.spec.verify
    }
    flags = {flag for change in changes if change.card for flag in change.card.branch.flags}
    commands = [
        command
        for command, (place, owner) in owners.items()
        if place < len(changes) - 1
        and command not in checks.config.merge_checks
        and _words(command, owner) not in flags
    ]
    while commands and (failure := await _failure(checks, changes[-1], commands)) in commands:
        commands.remove(failure)
        place, owner = owners[failure]
        if (breaker := await _first_to_fail(checks, changes[place:], failure)) and breaker.card:
            await _flag(
                checks, breaker.card, _words(failure, owner), repeat(breaker.work.head, failure)
            )


def _words(command: str, owner: Card) -> str:
    return f"it breaks the check of card {owner.id}: `{command}`"


async def _failure(checks: Checks, change: Change, commands: Sequence[str]) -> str:
    """The first of the commands that fails, if any does."""
    failure = await checks.first_failure(
        change.work.head, checks.runs.with_builds(commands), kind="stack"
    )
    return failure.command if failure else ""


async def _first_to_fail(checks: Checks, changes: Sequence[Change], command: str) -> Change | None:
    """None if it fails on its own card too, as after a change of the machine."""
    good, bad = -1, len(changes) - 1
    while bad - good > 1:
        middle = (good + bad) // 2
        fails = await _failure(checks, changes[middle], [command])
        if fails not in ("", command):  # `setup` or a build, which is no card's doing
            return None
        good, bad = (good, middle) if fails else (middle, bad)
    return changes[bad] if bad else None


async def _flag(checks: Checks, card: Card, text: str, again: str) -> None:
    path = next(iter(card.branch.files), None)
    finding = Finding("broken_check", text, Severity.FLAG, path, repeat=again)
    async with checks.store.write() as tx:
        if not ((now := await tx.find(card.id)) and now.is_stacked):
            return
        if evidence := now.branch.evidence:
            evidence = replace(
                evidence, grade=Grade.DOUBTFUL, findings=(finding, *evidence.findings)
            )
        now = await tx.update(
            now,
            branch=replace(now.branch, flags=(*now.branch.flags, text), evidence=evidence),
            landing=replace(now.landing, needs_approval=True, approved=False),
            reviewed=replace(now.reviewed, approved=None),
        )
        await conditions.record(checks.repository, now, str(now.landing.identity))
        await tx.record(CardGraded(text, card=now.id))
