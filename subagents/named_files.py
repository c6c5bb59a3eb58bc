"""Puts the short files that a card names into its prompt.

That saves a turn, and keeps the model from editing a file that it has not read.
"""

import re
from collections.abc import Collection
from dataclasses import replace

from board.cards import Spec
from mcp_servers.hub.hub import Hub

_MAX_FILES = 3
_MAX_CHARS = 8000  # each file may take half of what is left


async def named_files(spec: Spec, existing: Collection[str], hub: Hub) -> str:
    """The files are read with the agent's own `read` tool, so its permissions apply."""
    if not any(tool.name == "read" for tool in hub.toolset.shown):
        return ""
    words = re.findall(r"[\w./-]*\w", "\n".join([spec.title, spec.body, *spec.touches]))
    paths = [word for word in dict.fromkeys(words) if word in existing][:_MAX_FILES]
    hub = replace(hub, policy=hub.policy.read_only(()))
    chars_left, parts = min(hub.max_result_chars, _MAX_CHARS), []
    for path in paths:
        result = await hub.call("read", {"path": path})
        if not result.is_error and len(result.text) <= chars_left // 2:
            chars_left -= len(result.text)
            parts.append(
                f"{path} holds this, before your change:\n```\n{result.text.rstrip()}\n```"
            )
    return "\n\n".join(parts)
