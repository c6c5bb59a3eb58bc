"""The first screen: how the run went, and all that waits for a person."""

from collections.abc import Sequence

from starlette.requests import Request

from fleet.api import morning
from fleet.formatting import count, listed
from fleet.reports.advice import advice
from fleet.views import CardView
from fleet.views.groups import Row
from fleet.views.inbox import STUCK, Section, sections
from fleet.web import rows
from fleet.web.advice import with_buttons
from fleet.web.boards import Board
from fleet.web.endpoints import Json, view
from fleet.web.shared import spending

_ROWS_AT_FIRST = 8
# Advice that gains less is not worth a line of the first screen.
_LEAST_GAIN_SECONDS = 60


async def _inbox(board: Board, request: Request) -> Json:
    times, whole = await morning.last_active(board.fleet), request.query_params.getlist("all")
    live = board.live
    going = [each for each in live.cards.values() if each.may_go and each.card.is_stacked]
    bases = listed(sorted({each.base for each in going}))
    return {
        "sections": [
            {
                "name": name,
                "isStuck": name in STUCK,
                "total": len(found),
                "rows": [
                    rows.row(each, times)
                    for each in (found if name in whole else found[:_ROWS_AT_FIRST])
                ],
                "together": _together(name, found),
            }
            for name, found in sections(live.cards, live.groups, live.to_review).items()
        ],
        "going": bool(going)
        and {
            "title": f"{count(len(going), 'card')} can go to {bases}",
            "ids": listed([each.id for each in going], 2),
        },
        "warnings": list(map(with_buttons, await morning.warnings(board.fleet))),
    }


def _together(name: Section, found: Sequence[Row]) -> Json | None:
    cards = [each for each in found if isinstance(each, CardView)]
    if name is Section.PROVEN and cards:
        asks = (
            f"Approve {listed([each.id for each in cards])}?\n\nFor each, the old tests hold, a "
            "check that failed without it passes with it, and nothing was found against it."
        )
        return rows.on_many("proven", f"Approve {len(cards):,} proven", cards, asks)
    return rows.approving_drafts(cards) if name is Section.DRAFTS and cards[1:] else None


async def _run(board: Board, _: Request) -> Json:
    """The figures are those of the latest run in which a card was worked on."""
    notices, run = await morning.notices(board.fleet), await morning.last_run(board.fleet)
    timeline, latest = run and run.timeline, board.live.run.started
    best = advice(timeline) if timeline else None
    return {
        "figures": run
        and {
            "started": run.started.time,
            "isLatest": bool(latest and latest.id == run.started.id),
            "seconds": run.seconds,
            "spent": spending(run.spent),
            "parts": timeline and timeline.parts,
            "advice": best.text if best and best.seconds >= _LEAST_GAIN_SECONDS else None,
        },
        "notices": [{"time": each.time, "text": with_buttons(each.text)} for each in notices],
        "flaky": await morning.flaky_tests(board.fleet),
    }


ROUTES = [view("/inbox", _inbox), view("/last-run", _run)]
