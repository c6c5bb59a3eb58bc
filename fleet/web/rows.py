"""A card or a group as a row of a list, with the actions that need no closer look."""

from collections.abc import Mapping, Sequence

from board.actions import Action
from board.cards import Need, State
from board.evidence import REVIEW_REQUESTED
from fleet.formatting import count, listed, one_line
from fleet.views import CardView
from fleet.views.groups import GroupView, Row
from fleet.views.stages import Stage
from fleet.web.actions import commands_of, open_to
from fleet.web.advice import reason_of
from fleet.web.endpoints import Json
from fleet.web.markdown import plain, rendered
from fleet.web.versions import version_of

_CAUSE_CHARS = 400
_CAUSES = 3
_REQUESTED = REVIEW_REQUESTED.text
# Finished work is not among them: it is approved beside its diff.
_IN_A_ROW = {
    Stage.BLOCKED: (Action.REJECT, Action.ANSWER, Action.APPROVE),
    Stage.DRAFT: (Action.REJECT, Action.APPROVE),
    Stage.FAILED: (Action.RETRY,),
    Stage.PAUSED: (Action.RESUME,),
}


def row(shown: Row, times: Mapping[str, str]) -> Json:
    if isinstance(shown, GroupView):
        return _group(shown) | {"time": max(times.get(view.id, "") for view in shown.cards)}
    return _card(shown) | {"time": times.get(shown.id)}


def on_many(name: str, label: str, cards: Sequence[CardView], asks: str, **more: object) -> Json:
    """An action of `many.py` on just these cards as they are now, for `manyButton` in `rows.js`."""
    return {
        "name": name,
        "label": label,
        "question": asks,
        "cards": {view.id: version_of(view.card) for view in cards},
        **more,
    }


def approving_drafts(drafts: Sequence[CardView]) -> Json:
    label, ids = f"Approve {count(len(drafts), 'draft')}", listed([view.id for view in drafts])
    return on_many(Action.APPROVE, label, drafts, f"Queue {ids}?", commands=commands_of(drafts))


def _card(view: CardView) -> Json:
    card, actions = view.card, open_to(view, is_shown=True)
    is_question = card.need is Need.ANSWER
    is_request = card.need in (Need.PERMISSION, Need.SETUP)
    return {
        "id": view.id,
        "title": card.spec.title,
        "stage": view.stage,
        "mark": view.stage.mark,
        "tone": view.stage.tone,
        "verdict": view.verdict if card.state in (State.DONE, State.REVIEW) else "",
        "isPilot": view.is_pilot,
        "question": rendered(view.reason) if is_question else None,
        "code": [view.reason] if is_request else commands_of([view]),
        "causes": [] if is_question or is_request else _causes(view),
        "summary": plain(card.branch.summary) if view.awaits_review else "",
        "version": version_of(card),
        "actions": [actions[name] for name in _IN_A_ROW.get(view.stage, ()) if name in actions],
    }


def _causes(view: CardView) -> list[str]:
    doubts = [each.heading for each in view.findings if each.is_doubt and view.awaits_review]
    flags = view.card.branch.flags if view.awaits_review else ()
    found = [*(view.oddities or ()), *(doubts or flags)] or [reason_of(view, view.reason)]
    # That the card is in the list says as much, and its summary says more.
    causes = [one_line(each, _CAUSE_CHARS) for each in found if each not in ("", _REQUESTED)]
    more = len(causes) - _CAUSES
    return [*causes[:_CAUSES], f"and {more} more"] if more > 0 else causes


def _group(group: GroupView) -> Json:
    return {
        "group": group.name,
        "id": group.id,
        "title": group.title,
        "mark": group.stage.mark,
        "stage": group.stage,
        "tone": group.stage.tone,
        "progress": group.progress,
        "shares": [(stage, stage.tone, n) for stage, n in group.counts.items()],
        "causes": [group.reason] if group.reason else [],
        "together": _together(group),
    }


def _together(group: GroupView) -> list[Json]:
    drafts = [view for view in group.cards if view.stage is Stage.DRAFT]
    actions = [approving_drafts(drafts)] if drafts else []
    if group.alike and not group.unapproved_pilots:
        ids = listed([view.id for view in group.alike])
        asks = f"These cards made the same change as the pilot that you approved: {ids}."
        actions.append(on_many("alike", f"Approve {len(group.alike):,} alike", group.alike, asks))
    return actions
