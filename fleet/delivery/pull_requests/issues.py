"""Makes cards of the forge's labelled issues, and says on an issue when its card needs a person."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from board.cards import MAX_TITLE_CHARS, Card, Spec, State
from board.events import CardCancelled
from board.store.facts import Fact
from fleet.delivery.forges import Issue
from fleet.delivery.pull_requests import markers
from fleet.delivery.pull_requests.session import Session
from fleet.delivery.pull_requests.visible_text import visible
from fleet.formatting import listed, one_line
from fleet.reports.markdown import fenced
from fleet.views import views

_PREFIX = "issue-"
_UNWANTED = "its issue was closed, or lost its label"


async def issue_of(session: Session, card: Card) -> int | None:
    number = card.id.removeprefix(_PREFIX)
    is_linked = number != card.id and await session.store.get_fact(Fact.ISSUE, number) is not None
    return int(number) if is_linked else None


async def take_issues(session: Session, label: str) -> list[Issue]:
    """An issue becomes a card once. A card that is removed does not come back."""
    issues = await session.forge.issues(label)
    known = {int(key) for key in await session.store.fact_keys(Fact.ISSUE)}
    await _cancel_unwanted(session, known - {issue.number for issue in issues}, label)
    new = {
        issue: await session.forge.blockers(issue) for issue in issues if issue.number not in known
    }
    on_board = {n for n in known if await session.store.find(f"{_PREFIX}{n}")}
    while ready := sorted((i for i in new if on_board.issuperset(new[i])), key=lambda i: i.number):
        for issue in ready:
            with session.isolating(_card_id(issue)):
                await _add(session, issue, new.pop(issue))
                on_board.add(issue.number)
    for issue, blockers in new.items():
        others = listed([f"#{number}" for number in blockers if number not in on_board])
        session.report.waiting[_card_id(issue)] = f"it is blocked by {others}, which has no card"
    return issues


async def report_on(session: Session, issues: Sequence[Issue]) -> None:
    board = views(await session.store.cards(), session.stack.base.name, is_running=True)
    for issue in issues:
        view = board.get(_card_id(issue))
        # A card that only waits for an approval gets that on its request.
        if not (view and view.needs_person) or (
            view.card.is_stacked and not view.card.branch.flags
        ):
            continue
        reason = session.parts.redactor.redact(view.reason or "")
        key = hashlib.sha256(f"{view.stage} {reason}".encode()).hexdigest()[:12]
        if await session.store.get_fact(Fact.ISSUE, str(issue.number)) in (key, None):
            continue
        with session.isolating(view.id):
            if key not in markers.answered(await session.forge.comments(issue), session.me):
                what = "has failed" if view.card.state is State.FAILED else "needs a person"
                parts = [f"Fleet's card for this issue {what}.", reason and fenced(reason[:4000])]
                text = "\n\n".join([*filter(None, parts), f"Next: `{view.next_step}`"])
                await session.forge.comment(issue, markers.marked(text, [key]))
            async with session.store.write() as tx:
                await tx.set_fact(Fact.ISSUE, str(issue.number), key)


async def _add(session: Session, issue: Issue, blockers: Sequence[int]) -> None:
    """Add the issue's card. A stranger's is a draft, since a template can set the label."""
    is_trusted = await session.may_steer(issue.author)
    after = tuple(f"{_PREFIX}{number}" for number in blockers)
    spec = Spec(one_line(visible(issue.title), MAX_TITLE_CHARS), visible(issue.body), after)
    async with session.store.write() as tx:
        if not (card := await tx.find(_card_id(issue))):
            card = await tx.add(spec, _card_id(issue), draft=not is_trusted)
            card = replace(card, planned=True, proposed=not is_trusted)
        await tx.update(
            card, request=card.request if card.request.state else card.request.wanted_anew()
        )
        await tx.set_fact(Fact.ISSUE, str(issue.number), "")


async def _cancel_unwanted(session: Session, unlisted: set[int], label: str) -> None:
    """A card that has not started is cancelled once its issue is closed or loses the label.

    The list proves neither, since a forge leaves out what the token may not see.
    """
    for card in (await session.store.cards([f"{_PREFIX}{each}" for each in unlisted])).values():
        if not card.is_untouched:
            continue
        labels = await session.forge.labels(int(card.id.removeprefix(_PREFIX)))
        if labels is None:
            how = f"If it was deleted, run `fleet cancel {card.id}`"
            session.report.waiting[card.id] = f"the forge no longer shows its issue. {how}"
        elif label.casefold() not in map(str.casefold, labels):
            async with session.store.write() as tx:
                if (now := await tx.find(card.id)) and now.is_untouched:
                    await tx.move(now, CardCancelled, reason=_UNWANTED)


def _card_id(issue: Issue) -> str:
    return f"{_PREFIX}{issue.number}"
