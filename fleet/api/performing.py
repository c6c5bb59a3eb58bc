"""Carries out the actions of `fleet.views.actions`, and says in words what they did."""

import textwrap
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, assert_never

from board.actions import Action
from board.cards import Card, Spec, State
from board.errors import InvalidInput
from board.graph import scope_of
from fleet.api.fleet import Fleet
from fleet.api.retracting import reporting
from fleet.formatting import count, listed
from fleet.views import CardView
from fleet.views.actions import BoardAction
from fleet.views.stages import Tone

if TYPE_CHECKING:
    from fleet.api.delivering import Delivery, Synced

_Line = tuple[str, Tone]


@dataclass(frozen=True, slots=True)
class ActionResult:
    lines: Sequence[_Line] = ()
    # A result with a title is shown as a report, and one without as a passing notice.
    title: str = ""

    def __str__(self) -> str:
        return "\n".join(text for text, _ in self.lines)


async def on_card(fleet: Fleet, view: CardView, action: Action, text: str = "") -> ActionResult:
    """Perform an action on a card. `view` is the card as the person saw it."""
    card = view.card
    match action:
        case Action.REJECT | Action.SAY if view.comment_action is action:
            return await _with_news(fleet, _send_comments(fleet, view, text))
        case Action.ANSWER:
            await fleet.answer(card.id, text, seen=card)
            return ActionResult()
        case Action.ASK:
            return _said(await fleet.ask(card.id, text), f"{card.id} answers")
        case Action.PAUSE:
            await fleet.pause(card.id)
            when = "will pause when its agent's turn ends" if view.is_at_work else "is paused"
            return _said(f"{card.id} {when}.")
        case Action.RESUME:
            return _said(f"Resumed {(await fleet.resume(card.id)).id}.")
        case Action.EDIT:
            raise InvalidInput("An edit needs its fields.", "Send them with the card's form.")
    return await on_cards(fleet, [view], action, text)


async def on_cards(
    fleet: Fleet, views: Sequence[CardView], action: Action, text: str = ""
) -> ActionResult:
    """Perform one of `FOR_MANY` on all of the cards, or on none."""
    work = _on_cards(fleet, views, action, text)
    takes_back = action in (Action.UNDO, Action.REJECT, Action.CANCEL, Action.REMOVE)
    return await (_with_news(fleet, work) if takes_back else work)


async def _on_cards(
    fleet: Fleet, views: Sequence[CardView], action: Action, text: str
) -> ActionResult:
    ids, said = [view.id for view in views], ""
    match action:
        case Action.APPROVE:
            await fleet.approve(views)
        case Action.REJECT:
            await fleet.reject_all(views, text)
        case Action.SAY:
            await fleet.say_to_all(ids, text)
        case Action.RETRY:
            said = done_to(await fleet.retry_all(ids), action)
        case Action.CANCEL:
            said = done_to(await fleet.cancel_all(ids), action)
        case Action.REMOVE:
            await fleet.remove_all(ids)
        case Action.UNDO:
            named = set(ids)
            if reverts := [c.id for c in await fleet.undo_all(views) if c.id not in named]:
                them = "them" if reverts[1:] else "it"
                said = f"Added {listed(reverts)}. Run {them}, and then deliver {them}."
        case _:
            assert action is Action.DELIVER
            for view in views:
                await fleet.work_as_shown(await fleet.store.card(view.id), view.shown)
            return delivery_report(await fleet.deliver(ids))
    return _said(said)


def done_to(cards: Sequence[Card], action: Action) -> str:
    """What to say after a retry or a cancel."""
    ids, them = listed([card.id for card in cards]), "them" if cards[1:] else "it"
    if action is Action.RETRY:
        return f"Queued {ids} again."
    return f"Cancelled {ids}. A retry queues {them} again."


async def _send_comments(fleet: Fleet, view: CardView, note: str) -> ActionResult:
    from fleet.api import review  # slow to load, and every command loads this file

    await review.send_comments(fleet, view, note)
    await fleet.rebuild_without(view.card)
    return ActionResult()


async def _with_news(fleet: Fleet, work: Awaitable[ActionResult]) -> ActionResult:
    """The work's result, with what it did to pull requests."""
    news: list[_Line] = []
    async with reporting(fleet, lambda line: news.append((line, Tone.NEEDS_YOU))):
        result = await work
    return ActionResult([*result.lines, *news], "Pull requests") if news else result


def _said(text: str, title: str = "") -> ActionResult:
    return ActionResult([(text, Tone.PLAIN)] if text else [], title)


async def effects(fleet: Fleet, card: Card, action: Action) -> str:
    return await effects_of_all(fleet, [card.id], action)


async def effects_of_all(fleet: Fleet, ids: Sequence[str], action: Action) -> str:
    """What the action on these cards would do to others."""
    if action is Action.DELIVER:
        cards = {key: view.card for key, view in (await fleet.cards()).items()}
        needed = scope_of(cards, ids).difference(ids)
        if going := [key for key, each in cards.items() if key in needed and each.is_stacked]:
            how = "they depend on go with them" if ids[1:] else "it depends on go with it"
            return f"The cards that {how}: {listed(going)}."
    elif affected := await fleet.affected_by_all(ids):
        lines = [f"  {each.id} {each.effect}" for each in affected]
        return "\n".join([f"This affects {count(len(affected), 'other card')}:", *lines])
    return "No other card is affected."


async def save(fleet: Fleet, card: Card | None, changes: Mapping[str, Any]) -> Card:
    """Add a card, or edit this one. `changes` has the values of the fields that were changed."""
    spec = dict(changes)
    new_id, draft = spec.pop("id", None), spec.pop("draft", None)
    if not card:
        return await fleet.add(Spec(**{"title": "", **spec}), new_id, draft=bool(draft))
    card = await fleet.edit(card.id, new_id=new_id, draft=bool(draft), **spec)
    if draft is False and card.state is State.DRAFT:
        await fleet.approve([await fleet.as_seen(card.id, card.version)])
    return card


async def on_board(fleet: Fleet, action: BoardAction, runner: Sequence[str] = ()) -> ActionResult:
    """Perform an action on the board. `runner` is a module to start in place of `fleet run`."""
    match action:
        case BoardAction.RUN | BoardAction.RUN_ON_FAILING_BASE:
            from fleet.api.background import RUN, start_run  # slow to load

            await start_run(fleet, module=[*(runner or RUN), *action.split()[1:]])
        case BoardAction.STOP:
            await fleet.stop()
        case BoardAction.DELIVER:
            return delivery_report(await fleet.deliver())
        case BoardAction.PR:
            return delivery_report(await fleet.pr())
        case BoardAction.PR_EACH:
            return sync_report(await fleet.pr_each())
        case BoardAction.SYNC:
            return sync_report(await fleet.sync())
        case _:
            assert_never(action)
    return ActionResult()


def delivery_report(delivery: "Delivery") -> ActionResult:
    lines = [] if delivery.moves else [(delivery.headline, Tone.PLAIN)]
    unchecked = set(delivery.unchecked)
    for move in delivery.moves:
        lines.append((move.headline, Tone.GOOD))
        for commit in move.commits:
            note = "  (unchecked)" if unchecked.intersection(commit.cards) else ""
            tone = Tone.NEEDS_YOU if note else Tone.PLAIN
            lines.append((f"  {commit.id[:8]} {commit.subject}{note}", tone))
    lines += _reasons("Not delivered:", delivery.stayed)
    lines += [(note, Tone.PLAIN) for note in delivery.notes]
    if delivery.needs_run:
        lines.append(("Next: fleet run, and then deliver again", Tone.PLAIN))
    return ActionResult(lines, "Delivery")


def sync_report(synced: "Synced") -> ActionResult:
    lines = [(line, Tone.PLAIN) for line in synced.lines or ["Nothing has changed."]]
    lines += [*_reasons("Waiting:", synced.waiting), *_reasons("Not synced:", synced.failed)]
    if synced.has_work:
        lines.append(("Next: fleet run, and then fleet sync", Tone.PLAIN))
    return ActionResult(lines, "Pull requests")


def _reasons(heading: str, reasons: Mapping[str, str]) -> Iterator[_Line]:
    if reasons:
        yield heading, Tone.NEEDS_YOU
    for card_id, reason in reasons.items():
        yield textwrap.indent(f"{card_id}: {reason}", "  "), Tone.PLAIN
