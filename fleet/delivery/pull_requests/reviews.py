"""Gives a request's comments to the card's agent, applies its approvals, and posts the answers."""

from collections.abc import Sequence
from contextlib import suppress

from board.cards import CLOSED, Card, Unanswered
from board.events import Notice
from board.store import Transaction
from fleet.delivery.forges import ForgeComment, ForgeRequest
from fleet.delivery.forges.http import ForgeError
from fleet.delivery.pull_requests import markers
from fleet.delivery.pull_requests.exchanges import Exchanges, unchanged_key
from fleet.delivery.pull_requests.session import Session, update_record
from fleet.delivery.pull_requests.visible_text import visible
from fleet.formatting import count, escape_controls, listed
from fleet.gates.rework import Rework
from fleet.git.message_text import without_keywords
from fleet.git.own_work import landed_work
from fleet.merge import decisions
from fleet.merge.reconcile import still_stacked
from fleet.merge.reopening import reopen
from fleet.reports.markdown import literal
from mcp_servers.text import cut
from subagents import prompt

_COMMENT_CHARS = 8000
_MESSAGE_CHARS = 40_000
_CODE_LINES = 4
_WHY = "its pull request has comments"


async def read_comments(session: Session, card: Card, request: ForgeRequest) -> Card:
    if request.version and request.version == card.request.version:
        return card
    comments, bots = await session.forge.comments(request), session.parts.config.forge.bots
    exchanges = Exchanges(comments, session.me, request.head, card.request.seen, bots)
    new = exchanges.new
    # The words of an approval, such as "Looks good", ask for nothing.
    worded = [each for each in new if visible(each.text) and each.verdict != "approved"]
    allowed = [c for c in worded if c.by_a_writer or await session.may_steer(c.author)]
    heeded = [each for each in allowed if not exchanges.has_ended(each)]
    approves = await _is_approved(session, card, new)
    # An approval that came while the card was off the stack is looked at again.
    is_settled = card.is_stacked and (
        session.forge.version_shows_edits or not any(map(exchanges.is_by_a_bot, comments))
    )
    async with session.store.write() as tx:
        if approves and (current := await still_stacked(tx, card)):
            await decisions.approve(tx, current, await landed_work(session.repository, current))
        if strangers := sorted({each.author for each in worded if each not in allowed}):
            await tx.record(Notice(_passed_over(strangers, request)))
        if persistent := sorted({each.author for each in allowed if each not in heeded}):
            await tx.record(Notice(_ended(persistent, request), card=card.id))
        unanswered = [Unanswered(exchanges.key(c), c.thread, request.head) for c in heeded]
        card = await update_record(
            tx,
            card,
            f"has {count(len(heeded), 'new comment')}" if heeded else "",
            version=request.version if is_settled else "",
            seen=tuple(sorted({*exchanges.seen, *map(exchanges.key, worded)})),
            unanswered=(*card.request.unanswered, *unanswered),
        )
        if heeded and (card.is_stacked or card.state not in CLOSED):
            await _send_back(tx, session, card, heeded)
        return await tx.card(card.id)


async def answer(session: Session, card: Card, request: ForgeRequest) -> None:
    """Answer the feedback with the agent's summary. Call this once its work is pushed."""
    if not (card.request.unanswered and card.request.pushed):
        return
    done = markers.answered(await session.forge.comments(request), session.me)
    left = [each for each in card.request.unanswered if each.key not in done]
    head = card.request.pushed.head
    summary = literal(without_keywords(session.parts.redactor.redact(card.branch.summary)))

    async def post(thread: str | None, answered: Sequence[Unanswered]) -> None:
        is_changed = any(each.head != head for each in answered)
        what = f"has pushed {head[:10]}" if is_changed else "has changed nothing"
        keys = [*(each.key for each in answered), *([] if is_changed else [unchanged_key(head)])]
        text = markers.marked(f"The agent {what}. It says: {summary}", keys)
        await session.forge.comment(request, text, thread)

    threads = dict.fromkeys(each.thread for each in left if each.thread)
    for thread in threads if threads and not await session.forge.has_draft_review(request) else ():
        with suppress(ForgeError):  # a thread may be locked or gone, and is then answered below
            await post(thread, [each for each in left if each.thread == thread])
            left = [each for each in left if each.thread != thread]
    if left:
        await post(None, left)
    await session.save(card, "answered", unanswered=())


async def _is_approved(session: Session, card: Card, comments: Sequence[ForgeComment]) -> bool:
    """Whether a writer has newly approved the commit that has the card's present work."""
    head = card.request.pushed and card.request.pushed.head
    latest = {each.author: each for each in comments if each.verdict}
    approvals = [c for c in latest.values() if c.verdict == "approved" and c.commit == head]
    return (
        not card.landing.approved
        and any([await session.is_by_a_writer(each) for each in approvals])
        and await session.is_as_pushed(card)
    )


async def _send_back(
    tx: Transaction, session: Session, card: Card, comments: Sequence[ForgeComment]
) -> None:
    said = session.parts.redactor.redact("\n\n".join(map(_in_words, comments)))
    words = session.parts.outputs.fit(said, _MESSAGE_CHARS)
    text = prompt.text("forge_comments", comments=words)
    saw = await landed_work(session.repository, card) if card.is_stacked else None
    reviewer = decisions.Person(saw, rejects=any(each.verdict for each in comments))
    await reopen(tx, session.repository, {card.id: reviewer}, Rework(_WHY, text), words)


def _in_words(comment: ForgeComment) -> str:
    place = ":".join(str(each) for each in (comment.path, comment.line) if each)
    how = f"on {place}" if place else "asks for changes" if comment.verdict else "writes"
    code = [f"    {line[:200]}" for line in comment.code.splitlines()[1:][-_CODE_LINES:]]
    text = cut(visible(comment.text), _COMMENT_CHARS)
    return escape_controls("\n".join([f"{comment.author} {how}:", *code, text]))


def _ended(logins: Sequence[str], request: ForgeRequest) -> str:
    return (
        f"The latest comments of {listed(logins)} on {request.url} go to no agent, since it has "
        "answered them several times and changed nothing. `fleet reject` can pass one on."
    )


def _passed_over(logins: Sequence[str], request: ForgeRequest) -> str:
    return (
        f"The comments of {listed(logins)} on {request.url} go to no agent, since the forge does "
        "not say that they may write to the repository. To heed them, name them in forge.bots."
    )
