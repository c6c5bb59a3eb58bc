"""Reduces text from a forge to what a person who reads it there can see."""

import re

from fleet.formatting import escape_controls
from mcp_servers.hidden_characters import HiddenCharacterFilter

# Code comes first in this pattern, because a forge shows an HTML comment that is inside it.
_CODE_OR_COMMENT = re.compile(r"(```.*?(?:```|\Z)|`[^`\n]*`)|<!--.*?(?:-->|\Z)", re.DOTALL)


def visible(text: str) -> str:
    shown = _CODE_OR_COMMENT.sub(lambda found: found[1] or "", text)
    return escape_controls(HiddenCharacterFilter().text(shown, "the forge")).strip()
