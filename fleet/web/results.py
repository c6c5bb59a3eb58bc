"""What an action did, and what happens next."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from board.groups import group_of
from fleet.api.live_board import LiveBoard
from fleet.formatting import count
from fleet.views import CardView
from fleet.views.stages import Stage
from fleet.web.advice import reason_of
from fleet.web.markdown import rendered

FOR_A_RUN = (Stage.READY, Stage.TO_MERGE)
_NEXT = {
    Stage.DRAFT: "It starts once you approve it.",
    Stage.REVIEW: "It waits for your review.",
    Stage.RUNNING: "Its agent is at work.",
    Stage.MERGING: "It is being merged.",
    Stage.PAUSED: "It stays paused until you resume it.",
    Stage.BLOCKED: "It stays blocked until you answer its request.",
    Stage.FAILED: "It has failed, and goes on only if you retry it.",
}


@dataclass(frozen=True, slots=True)
class Result:
    # What was done. The page shows nothing for an empty text.
    text: str = ""
    # The cards that it moved. Their new stages say what happens next.
    cards: Sequence[str] = ()
    # A result with a title is a report, which stays until it is closed.
    title: str = ""
    # Whether a model wrote the text.
    is_markdown: bool = False
    # Whether a run is due, even if none of `cards` waits for one.
    needs_run: bool = False

    def as_json(self, live: LiveBoard) -> dict[str, Any]:
        """Call it once `live` has been read again."""
        views = [live.cards[each] for each in self.cards if each in live.cards]
        freed = _following(views, live)
        is_running = bool(live.run.pid)
        needs_run = self.needs_run or any(view.stage in FOR_A_RUN for view in (*views, *freed))
        return {
            "title": self.title,
            "text": self.text,
            "rendered": rendered(self.text) if self.is_markdown else None,
            "next": what_follows([*views, *freed], is_running=is_running),
            "cards": self.cards,
            "offersRun": needs_run and not is_running,
        }


def what_follows(views: Sequence[CardView], *, is_running: bool) -> str:
    if moving := [view for view in views if view.stage in FOR_A_RUN]:
        who = "It" if len(views) == 1 else count(len(moving), "card")
        verb = "merge" if all(view.stage is Stage.TO_MERGE for view in moving) else "start"
        when = "as soon as there is room" if is_running else "with the next run"
        return f"{who} will {verb} {when}."
    if going := [view for view in views if view.may_go]:
        return f"{'It' if len(views) == 1 else count(len(going), 'card')} can be delivered."
    if len(views) != 1:
        return ""
    (view,) = views
    if view.stage is Stage.WAITING:
        return f"It {reason_of(view, view.reason)}."
    return _NEXT.get(view.stage, "")


def _following(views: Sequence[CardView], live: LiveBoard) -> list[CardView]:
    """The other cards that these let start: the groups of pilots."""
    names = {group_of(view.card) for view in views if view.is_pilot}
    ids = {each.id for name, group in live.groups.items() if name in names for each in group.cards}
    ids -= {view.id for view in views}
    return [view for view in live.cards.values() if view.id in ids and view.stage is Stage.READY]
