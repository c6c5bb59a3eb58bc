"""Tells an agent what its card's parents did, in no more room than the window allows."""

from collections.abc import Sequence

from board.cards import Card
from mcp_servers.hub.hub import Hub

_MAX_FILES = 20
# With less room than this for each parent, only titles are given.
_MIN_CHARS = 200


def hand_offs(parents: Sequence[Card], hub: Hub) -> str:
    """Compaction keeps this text, so it gets half the room of a tool's result."""
    texts, max_chars = list(map(_hand_off, parents)), hub.max_result_chars // 2
    if len(whole := "\n\n".join(texts)) <= max_chars:
        return whole
    share = max_chars // len(texts)
    if share >= _MIN_CHARS:
        shown = "\n\n".join(_start(text, share) for text in texts)
    else:
        shown = _start("\n".join(map(_headline, parents)), max_chars)
    path = hub.outputs.keep(hub.redactor.redact(whole))
    return f'{shown}\n\nFor all that these {len(texts)} tasks did: read(path="{path}")'


def _hand_off(parent: Card) -> str:
    files = ", ".join(parent.branch.files[:_MAX_FILES])
    if len(parent.branch.files) > _MAX_FILES:
        files += ", and more"
    lines = [_headline(parent), parent.branch.summary, files and f"It changed: {files}"]
    return "\n".join(filter(None, lines))


def _headline(parent: Card) -> str:
    return f"Already done: {parent.spec.title}"


def _start(text: str, max_chars: int) -> str:
    return text if len(text) <= max_chars else f"{text[:max_chars]}…"
