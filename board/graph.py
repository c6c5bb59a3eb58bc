"""The dependency graph. An edge runs from a parent to the card that waits for it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import networkx as nx

from board.cards import CLOSED, Cards
from board.errors import InvalidInput


class Graph:
    def __init__(self, cards: Cards) -> None:
        self._cards = cards
        self._graph: nx.DiGraph[str] = nx.DiGraph()
        self._graph.add_nodes_from(cards)
        self._graph.add_edges_from(
            (parent, card.id) for card in cards.values() for parent in card.spec.after
        )

    def check_acyclic(self) -> None:
        if nx.is_directed_acyclic_graph(self._graph):
            return
        cycle = [edge[0] for edge in nx.find_cycle(self._graph)]
        raise InvalidInput(
            f"That would make a cycle: {' -> '.join([*cycle, cycle[0]])}.",
            "No card on it could ever start. Drop one of these dependencies.",
        )

    def with_ancestors(self, ids: Iterable[str]) -> set[str]:
        return {
            found for card_id in ids for found in {card_id, *nx.ancestors(self._graph, card_id)}
        }

    def descendants(self, card_id: str) -> set[str]:
        return set(nx.descendants(self._graph, card_id))

    def levels(self) -> list[list[str]]:
        """The cards in layers, each of which needs only those before it."""
        return [
            sorted(level, key=lambda card_id: self._cards[card_id].serial)
            for level in nx.topological_generations(self._graph)
        ]

    def remaining_paths(self) -> dict[str, int]:
        """For each card, the length of the longest chain of unfinished cards that it starts."""
        lengths: dict[str, int] = {}
        for card_id in reversed(list(nx.topological_sort(self._graph))):
            below = max((lengths[child] for child in self._graph.successors(card_id)), default=0)
            lengths[card_id] = below + (self._cards[card_id].state not in CLOSED)
        return lengths

    def critical_path(self) -> list[str]:
        """The longest chain of unfinished cards."""
        unfinished = [card.id for card in self._cards.values() if card.state not in CLOSED]
        return list(nx.dag_longest_path(nx.DiGraph(self._graph.subgraph(unfinished))))


def scope_of(cards: Cards, ids: Sequence[str]) -> set[str]:
    """The named cards with their ancestors, or with no names the whole board."""
    return Graph(cards).with_ancestors(cards.keys() & ids) if ids else set(cards)
