"""The board as nodes and edges, with each large group folded to one node."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from board.cards import State
from board.groups import by_group
from fleet.views.card import CardView
from fleet.views.waits import Cause, Waits

LEAST_TO_FOLD = 8


@dataclass(frozen=True, slots=True)
class Edge:
    """`target` comes after `source`. Both are keys of nodes."""

    source: str
    target: str
    cause: Cause
    # False once the source has done its part.
    is_open: bool


@dataclass(frozen=True, slots=True)
class Picture:
    # The cards in each node: one, a folded group's, or none for what is not on this board.
    nodes: Mapping[str, Sequence[CardView]]
    edges: Sequence[Edge]
    # The cards that are left out since nothing links them to another.
    unlinked: Sequence[CardView]
    # The names of the groups that are large enough to fold.
    large_groups: Sequence[str]

    @classmethod
    def of(cls, views: Mapping[str, CardView], waits: Waits, unfolded: Collection[str]) -> Self:
        links = list(_links(views, waits))
        large = _large_groups(views, links)
        node_of = {
            card: group_key(name) for name in large if name not in unfolded for card in large[name]
        }
        edges: dict[tuple[str, str], Edge] = {}
        # Of the links that folding joins, an open one is drawn.
        for link in sorted(links, key=lambda link: link.is_open):
            source, target = (node_of.get(end, end) for end in (link.source, link.target))
            if source != target:
                edges[source, target] = Edge(source, target, link.cause, link.is_open)
        members = defaultdict[str, list[CardView]](list)
        for view in views.values():
            members[node_of.get(view.id, view.id)].append(view)
        keys = [*(end for pair in edges for end in pair), *node_of.values()]
        keys += [card for name in large if name in unfolded for card in large[name]]
        nodes = {key: members[key] for key in keys}
        unlinked = [v for key in members.keys() - nodes for v in members[key] if not _is_past(v)]
        return cls(nodes, list(edges.values()), unlinked, list(large))


def group_key(name: str) -> str:
    """No id has a space, so this is never a card's key."""
    return f"group {name}"


def _is_past(view: CardView) -> bool:
    return view.card.landing.delivered or view.card.state is State.CANCELLED


def _links(views: Mapping[str, CardView], waits: Waits) -> Iterator[Edge]:
    for view in (each for each in views.values() if not _is_past(each)):
        causes = {wait.on: wait.cause for wait in waits[view.id]}
        for source in dict.fromkeys([*view.card.spec.after, *causes]):
            yield Edge(source, view.id, causes.get(source, Cause.AFTER), source in causes)


def _large_groups(views: Mapping[str, CardView], links: Sequence[Edge]) -> dict[str, list[str]]:
    """The cards to fold, by group. Pilots stay out, and so do members with an order among them."""
    ordered = [link for link in links if link.cause in (Cause.AFTER, Cause.EARLY)]
    large = {}
    for name, cards in by_group({key: view.card for key, view in views.items()}).items():
        ids = {c.id for c in cards if not (views[c.id].is_pilot or _is_past(views[c.id]))}
        inner = (link for link in ordered if link.source in ids and link.target in ids)
        ids -= {end for link in inner for end in (link.source, link.target)}
        if len(ids) >= LEAST_TO_FOLD:
            large[name] = [card.id for card in cards if card.id in ids]
    return large
