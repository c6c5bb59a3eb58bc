"""The dependency graph. An edge runs from a parent to the card that waits for it.

networkx is slow to load and most runs need none of it, so each method imports it for itself.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from graphlib import TopologicalSorter
from typing import TYPE_CHECKING

from board.cards import CLOSED, Card, Cards
from board.errors import InvalidInput

if TYPE_CHECKING:
    from networkx import DiGraph


class Graph:
    def __init__(self, cards: Cards) -> None:
        self._cards = cards

    @cached_property
    def _graph(self) -> DiGraph[str]:
        import networkx as nx

        graph: DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(self._cards)
        graph.add_edges_from(
            (parent, card.id) for card in self._cards.values() for parent in card.spec.after
        )
        return graph

    def check_acyclic(self) -> None:
        import networkx as nx

        if nx.is_directed_acyclic_graph(self._graph):
            return
        cycle = [edge[0] for edge in nx.find_cycle(self._graph)]
        raise InvalidInput(
            f"That would make a cycle: {' -> '.join([*cycle, cycle[0]])}.",
            "No card on it could ever start. Drop one of these dependencies.",
        )

    def with_ancestors(self, ids: Iterable[str]) -> set[str]:
        import networkx as nx

        layers = nx.bfs_layers(self._graph.reverse(copy=False), list(ids))
        return {card_id for layer in layers for card_id in layer}

    def descendants(self, card_id: str) -> set[str]:
        import networkx as nx

        return set(nx.descendants(self._graph, card_id))

    def levels(self) -> list[list[str]]:
        """The cards in layers, each of which needs only those before it."""
        import networkx as nx

        return [
            sorted(level, key=lambda card_id: self._cards[card_id].serial)
            for level in nx.topological_generations(self._graph)
        ]

    def remaining_paths(self) -> dict[str, int]:
        """For each card, the length of the longest chain of unfinished cards that it starts."""
        lengths = dict.fromkeys(self._cards, 0)
        for card in reversed(parents_first(self._cards)):
            lengths[card.id] += card.state not in CLOSED
            for parent in card.spec.after:
                lengths[parent] = max(lengths[parent], lengths[card.id])
        return lengths

    def critical_path(self) -> list[str]:
        """The longest chain of unfinished cards."""
        import networkx as nx

        unfinished = [card.id for card in self._cards.values() if card.state not in CLOSED]
        return list(nx.dag_longest_path(nx.DiGraph(self._graph.subgraph(unfinished))))


def parents_first(cards: Cards) -> list[Card]:
    """The cards, each after those of its parents that are among them."""
    parents = {card.id: card.spec.after for card in cards.values()}
    return [cards[each] for each in TopologicalSorter(parents).static_order() if each in cards]


def scope_of(cards: Cards, ids: Sequence[str]) -> set[str]:
    """The named cards with their ancestors, or with no names the whole board."""
    return Graph(cards).with_ancestors(cards.keys() & ids) if ids else set(cards)


def descendants_of(cards: Cards, ids: Iterable[str]) -> dict[str, list[str]]:
    """Each other card that depends on some of these, parents first, with the ones that it does."""
    named, above = set(ids), dict[str, set[str]]()
    for card in parents_first(cards):
        above[card.id] = named.intersection(card.spec.after).union(
            *(above[parent] for parent in card.spec.after)
        )
    return {key: sorted(found) for key, found in above.items() if found and key not in named}
