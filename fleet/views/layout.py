"""Places a graph's nodes from left to right, in pixels. `fast-sugiyama` does the layout."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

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


# The package breaks ties by chance. The cache keeps a picture still until its shape changes.
@lru_cache(maxsize=32)
def lay_out(keys: tuple[str, ...], edges: tuple[Pair, ...]) -> Layout:
    parts = sorted(_components(edges), key=lambda part: -part.height)
    linked = {key for pair in edges for key in pair}
    parts += [Layout({key: (0, 0)}) for key in keys if key not in linked]
    area = sum(part.width * part.height for part in parts)
    widest = max([math.sqrt(area * _SCREEN_SHAPE), *(part.width for part in parts)])
    whole, left, top = Layout(), 0, 0
    for part in parts:
        if left + part.width > widest:
            left, top = 0, whole.height
        whole.add(part, left, top)
        left += part.width
    return whole


def _components(edges: Sequence[Pair]) -> Iterator[Layout]:
    # Folding can make two nodes wait for each other. The package wants one edge for such a pair.
    once = {frozenset(pair): pair for pair in edges}.values()
    found = from_edges(
        list(once), vertex_spacing=_ROW, dummy_vertices=True, dummy_size=_PASSING_EDGE
    )
    for positions, _, _, steps in found:
        # It draws from the top down, with y growing upwards. Its own bends are numbers.
        least, top = min(x for _, (x, _) in positions), max(y for _, (_, y) in positions)
        points = {
            key: (round((top - y) / _ROW) * _COLUMN, round(x - least)) for key, (x, y) in positions
        }
        part = Layout(_apart({key: at for key, at in points.items() if isinstance(key, str)}))
        part.width += max(x for x, _ in points.values())
        part.height += max(y for _, y in [*points.values(), *part.places.values()]) + _ROW // 3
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
        yield part


def _apart(places: dict[str, Point]) -> dict[str, Point]:
    """Move each node below the one above it. The package overlaps two in a few graphs of 1,000."""
    free = defaultdict[int, int](int)
    for key, (x, y) in sorted(places.items(), key=lambda each: each[1]):
        places[key] = x, max(y, free[x])
        free[x] = places[key][1] + _ROW
    return places
