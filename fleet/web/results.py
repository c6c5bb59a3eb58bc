"""What an action did, and what happens next."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fleet.api.live_board import LiveBoard
from fleet.formatting import count
from fleet.views import CardView
from fleet.views.stages import Stage

_FOR_A_RUN = (Stage.READY, Stage.TO_MERGE)
_NEXT = {
    Stage.DRAFT: "It starts once you approve it.",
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

    def as_json(self, live: LiveBoard) -> dict[str, Any]:
        """Call it once `live` has been read again."""
        views = [live.cards[each] for each in self.cards if each in live.cards]
        is_running = bool(live.run.pid)
        return {
            "title": self.title,
            "text": self.text,
            "next": what_follows(views, is_running=is_running),
            "cards": self.cards,
            "offersRun": not is_running and any(view.stage in _FOR_A_RUN for view in views),
        }


def what_follows(views: Sequence[CardView], *, is_running: bool) -> str:
    if moving := [view for view in views if view.stage in _FOR_A_RUN]:
        who = "It" if len(views) == 1 else count(len(moving), "card")
        verb = "merge" if all(view.stage is Stage.TO_MERGE for view in moving) else "start"
        when = "as soon as there is room" if is_running else "with the next run"
        return f"{who} will {verb} {when}."
    if going := [view for view in views if view.may_go]:
        return f"{'It' if len(views) == 1 else count(len(going), 'card')} can be delivered."
    if len(views) != 1:
        return ""
    (view,) = views
    return f"It {view.reason}." if view.stage is Stage.WAITING else _NEXT.get(view.stage, "")
