"""Removing characters that a model can read but a person cannot see."""

import re
from dataclasses import dataclass, field
from typing import Any

from mcp_servers.text import map_texts

_HIDDEN = re.compile(
    # Controls, zero-width and direction marks, fillers, variation selectors and tags.
    "[\0-\x08\x0b\x0e-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f"
    "\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0"
    "\ufff9-\ufffb\U0001d173-\U0001d17a\U000e0000-\U000e0fff]+"
)
# Emoji and several scripts need these, so they are kept after a non-ASCII character.
_JOINERS = {"\u200c", "\u200d", "\ufe0f", "\ufe0f\u200d"}


@dataclass
class HiddenCharacterFilter:
    """Removes hidden characters, and records where they were so that the user can be told."""

    _sources: dict[str, int] = field(default_factory=dict)

    def text(self, text: str, source: str) -> str:
        def joiner(found: re.Match[str]) -> str:
            start = found.start()
            joins = found[0] in _JOINERS and not text[max(start - 1, 0) : start].isascii()
            return found[0] if joins else ""

        clean = _HIDDEN.sub(joiner, text)
        if len(clean) < len(text):
            self._sources[source] = self._sources.get(source, 0) + len(text) - len(clean)
        return clean

    def value(self, value: Any, source: str) -> Any:
        """Filter every string in a JSON value."""
        return map_texts(value, lambda text: self.text(text, source))

    @property
    def notices(self) -> list[str]:
        return [
            f"Hidden characters in {source} ({count}) are kept from the model. Check who wrote it."
            for source, count in self._sources.items()
        ]
