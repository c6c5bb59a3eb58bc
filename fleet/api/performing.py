"""Carries out the actions of `fleet.views.actions`, and says in words what they did."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, assert_never

from board.actions import Action
from board.cards import Card, Spec, State
from board.errors import InvalidInput
from board.graph import scope_of
from fleet.api import review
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
    if action not in (Action.UNDO, Action.REJECT, Action.CANCEL, Action.REMOVE):
        return await _on_card(fleet, view, action, text)
    news: list[_Line] = []
    async with reporting(fleet, lambda line: news.append((line, Tone.NEEDS_YOU))):
        result = await _on_card(fleet, view, action, text)
    return ActionResult([*result.lines, *news], "Pull requests") if news else result


async def _on_card(  # noqa: C901 (one case for each action)
    fleet: Fleet, view: CardView, action: Action, text: str
) -> ActionResult:
    card, said, title = view.card, "", ""
    match action:
        case Action.APPROVE:
            await fleet.approve([view])
        case Action.REJECT if view.comment_action is not action:
            await fleet.reject_all([view], text)
        case Action.REJECT | Action.SAY:
            await review.send_comments(fleet, view, text)
            await fleet.rebuild_without(card)
        case Action.ANSWER:
            await fleet.answer(card.id, text, seen=card)
        case Action.ASK:
            said, title = await fleet.ask(card.id, text), f"{card.id} answers"
        case Action.PAUSE:
            await fleet.pause(card.id)
            when = "will pause when its agent's turn ends" if view.is_at_work else "is paused"
            said = f"{card.id} {when}."
        case Action.RESUME:
            said = f"Resumed {(await fleet.resume(card.id)).id}."
        case Action.RETRY:
            said = f"Queued {(await fleet.retry(card.id)).id} again."
        case Action.CANCEL:
            said = f"Cancelled {(await fleet.cancel(card.id)).id}. A retry queues it again."
        case Action.REMOVE:
            await fleet.remove(card.id)
        case Action.UNDO:
            if (revert := (await fleet.undo_all([view]))[0]).id != card.id:
                said = f"Added {revert.id}. Run it, and then deliver it."
        case Action.DELIVER:
            await fleet.work_as_shown(await fleet.store.card(card.id), view.shown)
            return delivery_report(await fleet.deliver([card.id]))
        case Action.EDIT:
            raise InvalidInput("An edit needs its fields.", "Send them with the card's form.")
        case _:
            assert_never(action)
    return ActionResult([(said, Tone.PLAIN)] if said else [], title)


async def effects(fleet: Fleet, card: Card, action: Action) -> str:
    """What the action would do to other cards."""
    if action is Action.DELIVER:
        cards = {key: view.card for key, view in (await fleet.cards()).items()}
        needed = scope_of(cards, [card.id]) - {card.id}
        if going := [key for key, each in cards.items() if key in needed and each.is_stacked]:
            return f"The cards that it depends on go with it: {listed(going)}."
    elif affected := await fleet.affected_by(card.id):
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
    if not delivery.complete:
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
