"""Deciding a tool call: deny beats ask, ask beats allow, and the mode settles the rest."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from fnmatch import fnmatchcase
from typing import Any, Literal, Self

from mcp_servers.permissions import shell

Mode = Literal["read-only", "edit", "ask", "auto"]

RULE = re.compile(r"bash\((?P<command>.+)\)|[\w*?\[\]-]+", re.DOTALL)
# Not a tool. In a rule, it means running `setup` on manifests that a card has changed.
SETUP_RULE = "setup"
# Not a tool either. It means an external agent's built-in web access.
FETCH = "fetch"
_FILE_TOOLS = ("write", "edit")


class Verdict(StrEnum):
    """From the mildest to the strictest."""

    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"


@dataclass(frozen=True, slots=True)
class Decision:
    verdict: Verdict
    rule: str


@dataclass(frozen=True, slots=True)
class Policy:
    mode: Mode = "auto"
    allow: Sequence[str] = ()
    ask: Sequence[str] = ()
    deny: Sequence[str] = ()
    # A role is shown every tool, so that all share one prefix. These are the ones that it may use.
    tools: Sequence[str] = ("*",)

    def decide(self, tool: str, arguments: Mapping[str, Any], *, read_only: bool) -> Decision:
        if not any(fnmatchcase(tool, glob) for glob in self.tools):
            return Decision(Verdict.DENY, f"that your role has only: {', '.join(self.tools)}")
        if tool == "bash":
            return self._decide_line(arguments["command"])
        return self.by_rule(tool) or self._by_mode(tool, read_only)

    def read_only(self, barred: Sequence[str]) -> Self:
        """A read-only policy for an agent that cannot ask a person. It also denies `barred`."""
        deny = (*self.deny, *self.ask, *barred)
        return replace(self, mode="read-only", allow=(), ask=(), deny=deny)

    def by_rule(self, tool: str, command: shell.Command | None = None) -> Decision | None:
        exact = [command.text] if command else []
        loose = [*exact, *command.equivalents] if command else []
        for verdict, rules, texts in (
            (Verdict.DENY, self.deny, loose),
            (Verdict.ASK, self.ask, loose),
            (Verdict.ALLOW, self.allow, exact),
        ):
            if rule := next((rule for rule in rules if _matches(rule, tool, texts)), None):
                return Decision(verdict, f'{verdict} = "{rule}"')
        return None

    def _by_mode(self, tool: str, read_only: bool) -> Decision:
        if read_only or self.mode == "auto" or (self.mode == "edit" and tool in _FILE_TOOLS):
            verdict = Verdict.ALLOW
        else:
            verdict = Verdict.DENY if self.mode == "read-only" else Verdict.ASK
        return Decision(verdict, f'mode = "{self.mode}"')

    def _decide_line(self, text: str) -> Decision:
        whole = self._decide_command(None)
        if not any(map(_command_glob, (*self.allow, *self.ask, *self.deny))):
            return whole
        try:
            line = shell.parse(text)
        except shell.Unreadable as why:
            # The line might hide a command that a rule names. The agent can rewrite it plainly.
            guard = next(filter(_command_glob, (*self.deny, *self.ask)), None)
            return Decision(Verdict.DENY, f'"{guard}", since {why}') if guard else whole
        decisions = [self._decide_command(command) for command in line.commands]
        if line.writes_files and not self.by_rule("bash"):
            decisions.append(self.by_rule("write") or self._by_mode("write", read_only=False))
        return _strictest(decisions or [whole])

    def _decide_command(self, command: shell.Command | None) -> Decision:
        return self.by_rule("bash", command) or self._by_mode("bash", read_only=False)


def _command_glob(rule: str) -> str | None:
    parsed = RULE.fullmatch(rule)
    return parsed["command"] if parsed else None


def _matches(rule: str, tool: str, commands: Iterable[str]) -> bool:
    if not (glob := _command_glob(rule)):
        return fnmatchcase(tool, rule)
    # `ls *` should also match a bare `ls`.
    return any(fnmatchcase(text, glob) or fnmatchcase(f"{text} ", glob) for text in commands)


def _strictest(decisions: Iterable[Decision]) -> Decision:
    return max(decisions, key=lambda decision: list(Verdict).index(decision.verdict))
