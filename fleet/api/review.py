"""The review of a diff. Comments on its lines wait on the board until they go to the agent."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace

from board.cards import Card
from board.errors import Refused
from board.evidence import Finding
from board.store import Store, Transaction
from board.store.facts import Answer, Fact
from fleet.api import work
from fleet.api.fleet import Fleet
from fleet.git.numbered_diff import NumberedDiff
from fleet.test_results.files import is_test
from fleet.views import CardView
from fleet.views.reading import Reading
from fleet.views.reading.files import Role, in_reading_order
from fleet.views.reading.moves import moves_in
from fleet.views.reading.notes import Comment as Comment
from fleet.views.reading.notes import followed, place_comments, place_findings


async def reading_of(fleet: Fleet, card: Card, diff: NumberedDiff) -> Reading:
    """The diff as it is reviewed, with the card's findings and the unsent comments on its lines."""
    findings = card.branch.evidence.findings if card.branch.evidence else ()
    return await asyncio.to_thread(_arranged, diff, findings, await comments_on(fleet, card))


def _arranged(
    diff: NumberedDiff, findings: Sequence[Finding], comments: Sequence[Comment]
) -> Reading:
    # A note with no line is no reason to unfold a generated file.
    noted = {each.path for each in findings if each.line or each.is_doubt}
    noted |= {each.path for each in comments}
    files = in_reading_order(diff, is_test, noted)
    moves = moves_in(diff.lines, (each.lines for each in files if each.role < Role.GENERATED))
    placed = place_findings(diff, findings), place_comments(diff, comments)
    return Reading(diff, files, moves, *placed)


async def comments_on(fleet: Fleet, card: Card) -> list[Comment]:
    return await _read(fleet.store, card)


async def answers_of(fleet: Fleet, card: Card) -> list[Answer]:
    """What its agent has said to `Fleet.ask`, the newest first."""
    return await fleet.store.get_fact(Fact.ANSWERS, str(card.serial)) or []


async def save_comment(fleet: Fleet, card: Card, comment: Comment) -> None:
    """Replace the comment on that line, or with no text remove it. Other screens' comments stay."""
    comment = replace(comment, time=time.time())
    async with fleet.store.write() as tx:
        others = [each for each in await _read(tx, card) if each.place != comment.place]
        await _write(tx, card, [*others, comment] if comment.text.strip() else others)


async def send_comments(fleet: Fleet, view: CardView, note: str = "") -> None:
    """Send the comments to the agent: as a rejection of finished work, and otherwise as a remark.

    This returns once the message is on the board. Then call `Fleet.rebuild_without`, which can
    take long.
    """
    card = view.card
    comments = await comments_on(fleet, card)
    quoted = map(str, await _on_todays_lines(fleet, card, comments))
    if not (text := "\n\n".join(filter(None, [note.strip(), *quoted]))):
        raise Refused("There is nothing to send.", "Write a note, or comment on a line first.")
    if card.has_work_to_review:
        await fleet.reject_all([view], text, rebuild=False)
    else:
        await fleet.say(card.id, text)
    async with fleet.store.write() as tx:
        await _write(tx, card, [each for each in await _read(tx, card) if each not in comments])


async def _on_todays_lines(fleet: Fleet, card: Card, comments: Sequence[Comment]) -> list[Comment]:
    if not comments:
        return []
    diff = await whole_diff(fleet, card)
    return [followed(diff, each) for each in place_comments(diff, comments)]


async def whole_diff(fleet: Fleet, card: Card) -> NumberedDiff:
    now = await work.work_of(fleet, card)
    return await work.numbered_diff(fleet, card, now, since_review=False, previous=NumberedDiff())


async def _read(reader: Store | Transaction, card: Card) -> list[Comment]:
    return [
        Comment(**each) for each in await reader.get_fact(Fact.COMMENTS, str(card.serial)) or ()
    ]


async def _write(tx: Transaction, card: Card, comments: Iterable[Comment]) -> None:
    await tx.set_fact(Fact.COMMENTS, str(card.serial), list(map(asdict, comments)))
