"""`fleet add --from`: a plan's cards go on the board, all or none."""

import os
import re
import sys
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from board.cards import Card, Cards
from board.errors import InvalidInput
from board.events import CardCancelled
from board.plans import origins
from board.plans.backlogs import BacklogFile, Item, bmad
from board.plans.backlogs.detection import read_backlog
from board.plans.document import MAX_CHARS, PlanError
from board.plans.expanding import expand
from board.plans.matching import PlanChanges, match
from board.plans.omissions import Omissions
from board.plans.origins import Origin
from board.plans.reading import Plan, plan_of, read_plan, too_large
from board.store import Transaction
from board.store.facts import ALL, Fact
from fleet import text_files
from fleet.api.bases import check_bases, pin_base
from fleet.api.links import as_link
from fleet.api.open_board import OpenBoard
from fleet.api.task_changes import tell_of_brief, tell_of_edit
from fleet.api.templates import files_on
from fleet.merge.steering import send_back_unheard

STANDARD_INPUT = "-"
_MAX_BYTES = 2 * MAX_CHARS  # in UTF-16
_BACKLOG_MD = "Backlog.md"
_BMAD = "BMAD"
_OPENSPEC_CHANGE = ("proposal.md", "tasks.md")
_TASK_FOLDERS = ("tasks", "completed", "drafts")
_SPREADSHEETS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class _DryRun(Exception):
    """Rolls the import back."""


async def import_plan(fleet: OpenBoard, path: Path, *, dry_run: bool = False) -> PlanChanges:
    name = "standard input" if str(path) == STANDARD_INPUT else str(path)
    if path.is_dir() and all((path / each).is_file() for each in _OPENSPEC_CHANGE):
        path /= "tasks.md"
    content = None if path.is_dir() else _content(path)
    try:
        if content is None:
            plan = _read_folder(path)
        else:
            plan = read_plan(_text(content), path.suffix, path.absolute(), partial(_beside, path))
        place = _place_of(path, plan, fleet.project.checkout)
        return await apply(fleet, plan, place, dry_run=dry_run)
    except InvalidInput as error:
        raise InvalidInput(f"{name}: {error.cause}", f"{error.fix}\nNo card was changed.") from None


async def apply(
    fleet: OpenBoard, plan: Plan, path: str | None = None, *, dry_run: bool
) -> PlanChanges:
    uses = {(each.card.model, each.card.agent): each.place for each in reversed(plan.entries)}
    for (model, agent), place in uses.items():
        try:
            fleet.check_names(model, agent)
        except InvalidInput as error:
            raise PlanError(place, error.cause, error.fix) from None
    with suppress(_DryRun):
        async with fleet.store.write() as tx:
            await pin_base(fleet.project, tx)
            bases = {each.card.base for each in plan.entries if isinstance(each.card.each, str)}
            tracked = {base: await files_on(fleet.project, tx, base) for base in bases}
            board = await tx.cards()
            changes = await _matched(fleet, tx, expand(plan, board, tracked), path, board)
            await _save(fleet, tx, changes, board)
            if dry_run:
                raise _DryRun
            await send_back_unheard(tx, fleet.project.repository)
    return changes


async def _matched(
    fleet: OpenBoard, tx: Transaction, plan: Plan, path: str | None, board: Cards
) -> PlanChanges:
    """Compare the plan with its own cards, and remember those and its brief."""

    def exists(other: str) -> bool:
        return os.path.exists(fleet.project.checkout / other)  # noqa: PTH110 (it never raises)

    recurring = {each.id: Card(each.id, each.spec) for each in await tx.schedules()}
    known = [Origin(**each) for each in await tx.get_fact(Fact.BACKLOGS, ALL) or ()]
    own, others = origins.find(plan, path, known, everything := {**recurring, **board}, exists)
    changes = match(plan, board, own, recurring, lambda name: as_link(name, fleet.project.checkout))
    await tx.set_fact(Fact.BACKLOGS, ALL, list(map(vars, [*others, changes.origin])))
    if plan.brief is not None:
        brief = origins.shared_brief(changes.origin, others, everything)
        await tx.set_fact(Fact.SETTING, "brief", brief)
    await tell_of_brief(tx, own, changes.origin)
    return changes


def _place_of(path: Path, plan: Plan, checkout: Path) -> str | None:
    """The same from any working folder, and after the repository has moved. None for a pipe."""
    if str(path) == STANDARD_INPUT or not (path.is_file() or path.is_dir()):
        return None
    place = path.resolve()
    if plan.tool == _BACKLOG_MD:  # a task's file is renamed and moved as the task changes
        place = _root_of(place) or (place if place.is_dir() else place.parent)
        place = place.parent if place.name in _TASK_FOLDERS else place
    return str(place.relative_to(checkout) if place.is_relative_to(checkout) else place)


async def _save(fleet: OpenBoard, tx: Transaction, changes: PlanChanges, board: Cards) -> None:
    await tx.add_all(changes.added)
    await tx.edit_all(changes.updated)
    recurring = [Card(each.id, each.spec) for each in changes.schedules]
    await check_bases(fleet.project, tx, [*changes.added, *changes.updated, *recurring])
    for card in changes.updated:
        await tell_of_edit(tx, board[card.id], card)
    for card in changes.cancelled:
        await tx.move(card, CardCancelled, reason=f"it has ended in {changes.tool}")
    before = {each.id.lower(): each for each in await tx.schedules()}
    for card_id in before.keys() & map(str.lower, changes.ids):
        await tx.remove_schedule(card_id)
        changes.omissions.add("No longer recurring", card_id)
    for new in changes.schedules:
        old = before.get(new.id.lower()) or replace(new, since=_start_of_a_schedule())
        await tx.save_schedule(replace(new, since=old.since, last_card=old.last_card))


def _start_of_a_schedule() -> datetime:
    """When a new schedule starts. In CI each board is new, so it starts with the last time due."""
    return datetime.min if os.environ.get("CI") else datetime.now() - timedelta(minutes=1)


def _read_folder(folder: Path) -> Plan:
    """Backlog.md keeps a file for each task, and BMAD for each story."""
    root = _root_of(folder)
    folders = [root / name for name in _TASK_FOLDERS] if root else [folder]
    omissions, items, tool = Omissions(), dict[str, Item](), None
    for file in (each for inner in folders for each in sorted(inner.glob("*.md"), key=_by_number)):
        try:
            found = read_backlog(BacklogFile(_text(_content(file)), file, omissions), ".md")
        except InvalidInput as error:
            raise PlanError(file.name, error.cause, error.fix) from None
        if not found or found[0] not in ([tool] if tool else [_BACKLOG_MD, _BMAD]):
            omissions.add("Files that are no tasks", file.name)
            continue
        tool = found[0]
        for item in found[1]:
            if items.setdefault(item.id.casefold(), item) is not item:
                omissions.add("Left out, since another file has the same id", file.name)
    if not tool:
        raise PlanError(
            None,
            "It has no task of Backlog.md, or story of BMAD.",
            "Name their folder, or one file.",
        )
    tasks = list(items.values())
    return plan_of(tool, bmad.in_order(tasks) if tool == _BMAD else tasks, omissions)


def _beside(file: Path, glob: str) -> list[str]:
    found = () if str(file) == STANDARD_INPUT else sorted(file.parent.glob(glob))
    return [_text(_content(each)) for each in found]


def _root_of(folder: Path) -> Path | None:
    return next((each for each in (folder / "backlog", folder) if (each / "tasks").is_dir()), None)


def _by_number(file: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", file.name.partition(" ")[0])]


def _content(path: Path) -> bytes:
    if str(path) == STANDARD_INPUT:
        return sys.stdin.buffer.read(_MAX_BYTES + 1)
    try:
        with path.open("rb") as file:
            return file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error


def _text(content: bytes) -> str:
    if content.startswith(_SPREADSHEETS):
        raise PlanError(None, "It is a spreadsheet's own file.", "Save it as CSV.")
    if len(content) > _MAX_BYTES:
        raise too_large()
    return text_files.decode(content)
