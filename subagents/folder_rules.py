"""Appends a nested AGENTS.md to the result of the first call that touches its folder."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from board.messages import Message, ToolCall
from mcp_servers.hub.hub import CallResult

# The text of each nested AGENTS.md, by folder.
FolderRules = Mapping[str, str]


def with_rules(
    results: Iterable[CallResult],
    calls: Iterable[ToolCall],
    rules: FolderRules,
    messages: Sequence[Message],
) -> Iterator[CallResult]:
    """Rules are added unless `messages` still holds them, so pruned rules are sent again."""
    pending = dict(sorted(rules.items()))
    for result, call in zip(results, calls, strict=False):
        paths = _paths(call) if pending else []
        touched = [folder for folder in pending if any(_is_under(p, folder) for p in paths)]
        texts = (f"Rules for files under {folder}/:\n{pending.pop(folder)}" for folder in touched)
        unseen = [text for text in texts if not any(text in message.text for message in messages)]
        yield replace(result, text="\n\n".join([result.text, *unseen]))


def _is_under(path: str, folder: str) -> bool:
    """The project's root depends on the sandbox, so in an absolute path it may end anywhere."""
    if posixpath.isabs(path):
        return f"/{folder}/" in f"{path}/"
    return f"{path}/".startswith(f"{folder}/")


def _paths(call: ToolCall) -> list[str]:
    values = call.values or {}
    words = re.findall(r"[\w./@+-]+", str(values.get("command", "")))
    return [posixpath.normpath(path) for path in (str(values.get("path", "")), *words)]
