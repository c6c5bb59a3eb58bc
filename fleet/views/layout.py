"""Places a graph's nodes from left to right, in pixels. `fast-sugiyama` does the layout."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

import networkx as nx
from fast_sugiyama import from_edges

NODE_WIDTH, NODE_HEIGHT = 208, 48
_COLUMN, _ROW = NODE_WIDTH + 64, NODE_HEIGHT + 14
# The room for an edge that passes a column, as a share of a row.
_PASSING_EDGE = 0.2
_SCREEN_SHAPE = 1.6

Point = tuple[int, int]
Pair = tuple[str, str]


@dataclass
class Layout:
    # The top left corner of each node.
    places: dict[str, Point] = field(default_factory=dict)
    # For each edge, where a node would stand in each column that it passes.
    routes: dict[Pair, list[Point]] = field(default_factory=dict)
    # With one gap to the right and one below.
    width: int = _COLUMN
    height: int = _ROW

    def add(self, part: "Layout", left: int, top: int) -> None:
        self.places |= {key: (x + left, y + top) for key, (x, y) in part.places.items()}
        for pair, route in part.routes.items():
            self.routes[pair] = [(x + left, y + top) for x, y in route]
        self.width = max(self.width, left + part.width)
        self.height = max(self.height, top + part.height)


def lay_out(keys: Iterable[str], edges: Iterable[Pair]) -> Layout:
    """Lay out each connected part by itself, and put those in rows that fill a screen's shape."""
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(keys)
    graph.add_edges_from(edges)
    parts = [
        _connected(tuple(sorted(graph.out_edges(nodes))))
        if len(nodes) > 1
        else Layout(dict.fromkeys(nodes, (0, 0)))
        for nodes in nx.weakly_connected_components(graph)
    ]
    parts.sort(key=lambda part: (-part.height, min(part.places)))
    area = sum(part.width * part.height for part in parts)
    widest = max([math.sqrt(area * _SCREEN_SHAPE), *(part.width for part in parts)])
    whole, left, top = Layout(), 0, 0
    for part in parts:
        if left + part.width > widest:
            left, top = 0, whole.height
        whole.add(part, left, top)
        left += part.width
    return whole


@lru_cache(maxsize=1024)
def _connected(edges: tuple[Pair, ...]) -> Layout:
    # Folding can make two nodes wait for each other. Such a pair gets one route.
    once = list({frozenset(pair): pair for pair in edges}.values())
    ((positions, _, _, steps),) = from_edges(
        once, vertex_spacing=_ROW, dummy_vertices=True, dummy_size=_PASSING_EDGE
    )
    # It draws from the top down, with y growing upwards. The keys of its bends are numbers.
    least, top = min(x for _, (x, _) in positions), max(y for _, (_, y) in positions)
    points = {
        key: (round((top - y) / _ROW) * _COLUMN, round(x - least)) for key, (x, y) in positions
    }
    part = Layout(_apart({key: at for key, at in points.items() if isinstance(key, str)}))
    part.width += max(x for x, _ in points.values())
    part.height += max(y for _, y in [*points.values(), *part.places.values()]) + _ROW // 2
    following = defaultdict(list)
    for source, target in steps or ():
        following[source].append(target)
    for source in part.places:
        for step in following[source]:
            route = []
            while not isinstance(step, str):
                route.append(points[step])
                (step,) = following[step]
            part.routes[source, step] = route
    return part


def _apart(places: dict[str, Point]) -> dict[str, Point]:
    """Move each node below the one above it. The package overlaps two in a few graphs of 1,000."""
    free = defaultdict[int, int](int)
    for key, (x, y) in sorted(places.items(), key=lambda each: each[1]):
        places[key] = x, max(y, free[x])
        free[x] = places[key][1] + _ROW
    return places
