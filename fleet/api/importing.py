"""`fleet add --from`: a plan's cards go on the board, all or none."""

import sys
from pathlib import Path

from board.errors import InvalidInput
from board.plans.document import MAX_CHARS, PlanError
from board.plans.matching import Changes, match
from board.plans.reading import Plan, read_plan, too_large
from board.store.facts import Fact
from fleet import text_files
from fleet.api.bases import check_bases, pin_base
from fleet.api.open_board import OpenBoard
from fleet.api.task_changes import tell_of_edit

STANDARD_INPUT = "-"
_MAX_BYTES = 2 * MAX_CHARS  # in UTF-16
_SPREADSHEETS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


async def import_plan(fleet: OpenBoard, path: Path) -> Changes:
    name = "standard input" if str(path) == STANDARD_INPUT else str(path)
    content = _content(path)
    try:
        return await _apply(fleet, read_plan(_text(content), path.suffix))
    except InvalidInput as error:
        raise InvalidInput(f"{name}: {error.cause}", f"{error.fix}\nNo card was changed.") from None


async def _apply(fleet: OpenBoard, plan: Plan) -> Changes:
    uses = {(each.card.model, each.card.agent): each.place for each in reversed(plan.entries)}
    for (model, agent), place in uses.items():
        try:
            fleet.check_names(model, agent)
        except InvalidInput as error:
            raise PlanError(place, error.cause, error.fix) from None
    async with fleet.store.write() as tx:
        await pin_base(fleet.project, tx)
        board = await tx.cards()
        changes = match(plan.entries, board)
        await tx.add_all(changes.added)
        await tx.edit_all(changes.updated)
        await check_bases(fleet.project, tx, [*changes.added, *changes.updated])
        for card in changes.updated:
            await tell_of_edit(tx, board[card.id], card)
        if plan.brief is not None:
            await tx.set_fact(Fact.SETTING, "brief", plan.brief)
    return changes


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
