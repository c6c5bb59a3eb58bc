"""Appends the rules for some paths to the result of the first call that names such a path."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from board.messages import Message, ToolCall
from board.rule_scope import covers, described
from board.steering import Directive, Kind
from mcp_servers.hub.hub import CallResult
from subagents.directives import announced

# The text of each scope's rules, but for the root's.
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
        paths = _paths(call) if pending else set()
        touched = [scope for scope in pending if any(covers(scope, path) for path in paths)]
        texts = (_if_unseen(scope, pending.pop(scope), messages) for scope in touched)
        yield replace(result, text="\n\n".join([result.text, *filter(None, texts)]))


def _if_unseen(scope: str, rules: str, messages: Sequence[Message]) -> str | None:
    text = f"Rules for {described(scope)}:\n{rules}"
    forms = text, announced(Directive(Kind.RULES, rules, scope))
    return None if any(form in each.text for form in forms for each in messages) else text


def _paths(call: ToolCall) -> set[str]:
    values = call.values or {}
    words = re.findall(r"[\w./@+-]+", str(values.get("command", "")))
    return {posixpath.normpath(path) for path in (str(values.get("path", "")), *words)}
