"""The short files that a card names come with it. That saves a turn, and an edit made blind."""

import re
from collections.abc import Collection
from dataclasses import replace

from board.cards import Spec
from mcp_servers.hub.hub import Hub

_AT_MOST = 3
_LONGEST = 8000  # characters: each file may take half of what is left


async def named_files(spec: Spec, existing: Collection[str], hub: Hub) -> str:
    """They are read as the agent would read them, under its rules."""
    if not any(tool.name == "read" for tool in hub.toolset.shown):
        return ""
    words = re.findall(r"[\w./-]*\w", "\n".join([spec.title, spec.body, *spec.touches]))
    paths = [word for word in dict.fromkeys(words) if word in existing][:_AT_MOST]
    hub, room, parts = replace(hub, policy=hub.policy.for_looking(())), min(hub.room, _LONGEST), []
    for path in paths:
        result = await hub.call("read", {"path": path})
        if not result.is_error and len(result.text) <= room // 2:
            room -= len(result.text)
            parts.append(
                f"{path} holds this, before your change:\n```\n{result.text.rstrip()}\n```"
            )
    return "\n\n".join(parts)
