"""A run as Markdown with a Mermaid graph, for a job's summary or a pull request."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from board.cards import State
from board.usage import Usage
from fleet.formatting import escape_controls, one_line, tokens
from fleet.reports.markdown import fenced, literal
from fleet.views import CardView
from mcp_servers.text import cut

# Forges cut a summary at 1 MB, and Mermaid draws no more than 500 edges.
_MAX_ROWS = 300
_MAX_NODES = 100
_MAX_EDGES = 400
_MAX_OUTPUTS = 20
_MAX_FINDINGS = 3
_OUTPUT_CHARS = 3000


def as_summary(cards: Sequence[CardView], outputs: Mapping[str, str], error: str | None) -> str:
    counts = Counter(view.status for view in cards)
    parts = [
        "## fleet: " + (", ".join(f"{n:,} {status}" for status, n in counts.items()) or "no cards")
    ]
    if error:
        parts += ["The run stopped short.", fenced(cut(error, _OUTPUT_CHARS))]
    if used := tokens(sum((view.card.spent.usage for view in cards), Usage())):
        parts.append(f"These cards have used {used}.")
    # Not all cards may fit, so those that need a person come first.
    urgent = sorted(cards, key=lambda view: (not view.needs_person, view.card.state is State.DONE))
    if cards:
        parts += ["\n".join(_table(urgent)), "\n".join(_graph(urgent[:_MAX_NODES]))]
    for card_id, output in [each for each in outputs.items() if each[1]][:_MAX_OUTPUTS]:
        parts += [f"### The last check of `{card_id}`", fenced(cut(output, _OUTPUT_CHARS))]
    return "\n\n".join(parts) + "\n"


def _table(cards: Sequence[CardView]) -> Iterator[str]:
    yield "| Card | Title | Status | Notes |\n|---|---|---|---|"
    for view in cards[:_MAX_ROWS]:
        card = view.card
        status = f"{view.verdict}, {view.stage}" if view.verdict else view.stage
        cells = [f"`{card.id}`", literal(card.spec.title), f"{view.stage.mark} {status}"]
        notes = [view.reason or card.branch.summary]
        notes += [
            each.heading for each in view.findings[:_MAX_FINDINGS] if each.text not in notes[0]
        ]
        yield f"| {' | '.join(cells)} | {'; '.join(map(literal, filter(None, notes)))} |"
    if len(cards) > _MAX_ROWS:
        yield f"\nAnd {len(cards) - _MAX_ROWS:,} more."


def _graph(cards: Sequence[CardView]) -> Iterator[str]:
    nodes = {view.card.id: f"c{number}" for number, view in enumerate(cards)}
    yield "```mermaid\nflowchart LR"
    for view in cards:
        label = f"{view.stage.mark} {one_line(view.card.spec.title, 50)}"
        yield f'  {nodes[view.card.id]}["{_label(label)}"]'
    edges = [
        (parent, view.card.id)
        for view in cards
        for parent in view.card.spec.after
        if parent in nodes
    ]
    yield from (f"  {nodes[parent]} --> {nodes[child]}" for parent, child in edges[:_MAX_EDGES])
    yield "```"


def _label(text: str) -> str:
    """Escape all ASCII punctuation as entities, since most of it is syntax in Mermaid."""
    return re.sub(r"[!-/:-@\[-`{-~]", lambda sign: f"#{ord(sign[0])};", escape_controls(text))
