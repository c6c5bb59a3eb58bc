"""The graph, as the page is sent it: laid out, and with each node's root blockers."""

import asyncio
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from starlette.requests import Request

from board.cards import State
from fleet.formatting import count, one_line
from fleet.views import CardView
from fleet.views.graph import Picture, group_key
from fleet.views.layout import NODE_HEIGHT, NODE_WIDTH, lay_out
from fleet.views.stages import Tone
from fleet.views.waits import is_stuck, root_blockers, waits, what_it_needs
from fleet.web import endpoints
from fleet.web.advice import reason_of, with_buttons
from fleet.web.boards import Board
from fleet.web.endpoints import Json

_ROOTS_NAMED = 3


async def _read(board: Board, request: Request) -> Json:
    live, unfolded = board.live, request.query_params.get("unfolded", "").split(",")
    return await asyncio.to_thread(_graph, dict(live.cards), unfolded, bool(live.run.pid))


ROUTES = [endpoints.view("/graph", _read)]


def _graph(views: Mapping[str, CardView], unfolded: Collection[str], is_running: bool) -> Json:
    waiting = waits({key: view.card for key, view in views.items()})
    picture = Picture.of(views, waiting, unfolded)
    layout = lay_out(picture.nodes, [(edge.source, edge.target) for edge in picture.edges])
    roots = root_blockers(waiting, views)
    held_up = Counter(root for found in roots.values() for root in found)
    node_of = {view.id: key for key, members in picture.nodes.items() for view in members}
    obstacles = {s.link: s.obstacle or "" for view in views.values() for s in view.card.sightings}
    folded = {group_key(name): name for name in picture.large_groups}

    def node(key: str, members: Sequence[CardView]) -> Json:
        found = list(dict.fromkeys(root for view in members for root in roots[view.id]))
        view = views.get(key)
        if key in folded:
            own = _group(folded[key], members)
        else:
            own = _card(key, view) | {"why": _why(view, bool(waiting.get(key)), is_running)}
        return own | {"key": key, "at": layout.places[key], "roots": found[:_ROOTS_NAMED]}

    def needs_person(key: str) -> bool:
        """A card of another repository counts only once a person has delivered it there."""
        return key not in views or is_stuck(views[key])

    def blocker(key: str) -> Json:
        view = views.get(key)
        seen = {"detail": f"There it {with_buttons(obstacles[key])}."} if obstacles.get(key) else {}
        return (_card(key, view) | seen) | {
            "key": key,
            "node": node_of.get(key, key),
            "needs": what_it_needs(view, is_running=is_running),
            "isStuck": needs_person(key),
            "holdsUp": held_up[key],
        }

    worst_first = sorted(held_up, key=lambda key: (not needs_person(key), -held_up[key]))
    return {
        "nodeSize": (NODE_WIDTH, NODE_HEIGHT),
        "nodes": [node(key, members) for key, members in picture.nodes.items()],
        "edges": [
            {
                "from": edge.source,
                "to": edge.target,
                "cause": edge.cause,
                "isOpen": edge.is_open,
                "through": layout.routes.get((edge.source, edge.target), []),
            }
            for edge in picture.edges
        ],
        "blockers": list(map(blocker, worst_first)),
        "largeGroups": picture.large_groups,
        "unlinked": len(picture.unlinked),
    }


def _card(key: str, view: CardView | None) -> Json:
    if not view:
        name = key.rpartition("/")[2]  # of DIR:ID, the end says most
        return {"title": name, "stage": "other repository", "mark": "↗", "tone": Tone.PLAIN}
    return {
        "card": key,
        "title": one_line(view.card.spec.title),
        "stage": view.stage,
        "mark": view.stage.mark,
        "tone": view.stage.tone,
        # Its question, or why it failed.
        "detail": one_line(view.reason or "") if is_stuck(view) else "",
    }


def _why(view: CardView | None, waits_for_others: bool, is_running: bool) -> str:
    if view and view.card.state is State.DONE and not view.needs_person:
        return "It has landed."
    if view and view.reason and waits_for_others and not (is_stuck(view) or view.is_stalled):
        return f"It {reason_of(view, view.reason)}."
    return f"It {what_it_needs(view, is_running=is_running)}."


def _group(name: str, members: Sequence[CardView]) -> Json:
    stages = Counter(view.stage for view in members)
    urgent_first = (Tone.BAD, Tone.NEEDS_YOU, Tone.BUSY, Tone.PLAIN, Tone.GOOD)
    return {
        "group": name,
        "title": name,
        "stage": count(len(members), "card"),
        "mark": "▤",
        "tone": next(tone for tone in urgent_first if any(each.tone is tone for each in stages)),
        "why": ", ".join(f"{number} {stage}" for stage, number in stages.most_common()) + ".",
        "members": [view.id for view in members],
        "shares": [(stage.tone, number / len(members)) for stage, number in stages.items()],
    }
