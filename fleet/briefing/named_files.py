"""Puts the short files that a card names into its prompt.

That saves a turn, and keeps the model from editing a file that it has not read.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from board.cards import Spec
from fleet.briefing.outline import Outline
from mcp_servers.hub.hub import Hub

_MAX_FILES = 3
_MAX_CHARS = 8000  # each file may take half of what is left

_PATH = re.compile(r"[\w./-]*\w")
# In backticks, called, or in snake_case or camelCase. A plain word may be a symbol only by chance.
_CODE_NAME = re.compile(r"(?<=`)\w+|\b\w+(?=[(`])|\b(?=\w*?(?:_|[a-z][A-Z]))\w+")


def named_paths(spec: Spec, outline: Outline, inherited: Collection[str]) -> list[str]:
    """The files that the card names, and then those that define the symbols that it names."""
    text = "\n".join([spec.title, spec.body, *spec.touches, *spec.verify])
    paths = [word for word in _PATH.findall(text) if word in outline or word in inherited]
    paths += _defining(_CODE_NAME.findall(text), outline)
    return list(dict.fromkeys(paths))[:_MAX_FILES]


async def show_files(paths: Iterable[str], hub: Hub) -> str:
    """The files are read with the agent's own `read` tool, so its permissions apply."""
    if not any(tool.name == "read" for tool in hub.toolset.shown):
        return ""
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


def _defining(names: list[str], outline: Outline) -> list[str]:
    """A name that several files define points to none of them."""
    wanted, files = set(names), defaultdict[str, list[str]](list)
    for path, symbols in outline.items():
        for name in wanted.intersection(symbols.top if symbols else ()):
            files[name].append(path)
    return [files[name][0] for name in names if len(files[name]) == 1]
