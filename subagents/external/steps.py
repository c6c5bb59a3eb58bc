"""Translates an ACP agent's reports of a tool call into fleet's terms. No I/O."""

import json
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from acp import schema

from board.messages import ToolCall
from mcp_servers.hub.hub import Call
from mcp_servers.permissions.policy import FETCH, Policy, Verdict
from mcp_servers.text import map_texts
from subagents.external.session import SERVER
from subagents.messages import new_call_id

Report = schema.ToolCallStart | schema.ToolCallProgress | schema.ToolCallUpdate

_TOOLS = {"execute": "bash", "edit": "edit", "delete": "edit", "move": "edit"}
_READ_ONLY_KINDS = ("read", "search", "think")
_PATH_KEYS = ("path", "file_path", "filePath", "filepath")
# Goose gives every call the kind "other". These are its own tools.
_GOOSE_KINDS = {"shell": "execute", "write": "edit", "edit": "edit"}
# Each agent spells the names of the hub's tools differently.
_HUB_TOOL = re.compile(rf"(?:mcp__|Tool: )?{SERVER}(?:__|[_./:] ?)([\w-]+)|([\w-]+) \({SERVER} MCP")


@dataclass
class Step:
    # The latest value that the agent has reported for each field.
    fields: dict[str, Any] = field(default_factory=dict)
    # Set once the call is in the log.
    recorded: ToolCall | None = None
    asked: bool = False
    ended: bool = False
    # What the agent adds to ACP's fields. Each report carries only a part of it.
    _extras: dict[str, Any] = field(default_factory=dict)
    _terminal: list[str] = field(default_factory=list)

    def update(self, report: Report) -> None:
        self._extras = (report.field_meta or {}) | self._extras
        match report.field_meta:
            case {"terminal_output": {"data": str(text)}} | {
                "terminal_output_delta": {"data": str(text)}
            }:
                self._terminal.append(text)
        self.fields |= {name: value for name, value in report if value not in (None, {}, [])}

    def is_same_call(self, report: Report) -> bool:
        """Whether a report under another id has this call's kind and arguments."""
        given = report.kind or "other", report.raw_input
        own = self.fields.get("kind", "other"), self.fields.get("raw_input")
        return bool(report.raw_input) and given == own

    @property
    def status(self) -> str:
        return str(self.fields.get("status", "pending"))

    @property
    def hub_tool(self) -> str | None:
        """The tool's name, if the call seems to be to one of the hub's tools."""
        if self.fields.get("kind") in _TOOLS and not self._mcp_name:
            return None
        found = _HUB_TOOL.match(self._name)
        return found and (found[1] or found[2])

    def for_policy(self, agent: str, policy: Policy) -> Call:
        """ACP does not tell `write` from `edit`, so a rule on either applies."""
        on_writes = self._tool == "edit" and policy.by_rule("write")
        is_write = on_writes and (on_writes.verdict is Verdict.DENY or not policy.by_rule("edit"))
        return Call(
            "write" if is_write else self._tool,
            agent,
            self._key_arguments,
            self._kind in _READ_ONLY_KINDS,
        )

    def for_log(self, redact: Callable[[str], str]) -> ToolCall:
        as_given = self.hub_tool or (self._input and self._kind == "other")
        first = {} if as_given else self._key_arguments
        shown = [*first.values(), *([value] for value in first.values())]
        rest = {k: v for k, v in self._input.items() if k not in first and v not in shown}
        arguments = map_texts(first | rest, redact)
        name = self.hub_tool or self._tool
        return ToolCall(new_call_id(), name, json.dumps(arguments, ensure_ascii=False))

    @property
    def output(self) -> str:
        shown = "\n".join(self._content_texts()) or "".join(self._terminal)
        return shown or _as_text(self.fields.get("raw_output", ""))

    @property
    def may_have_acted(self) -> bool:
        return self._kind not in _READ_ONLY_KINDS

    @property
    def had_side_effects(self) -> bool:
        """Whether one of the agent's own tools ran a command, changed a file or fetched a URL."""
        return self.status == "completed" and self._kind in (*_TOOLS, FETCH) and not self.hub_tool

    @property
    def _key_arguments(self) -> dict[str, Any]:
        """Only the arguments that a repeated call keeps, so that it matches its approval."""
        if self._tool == "bash":
            return {"command": self._command}
        return {"path": ", ".join(paths)} if (paths := self._paths) else {"call": self._title}

    @property
    def _kind(self) -> str:
        if kind := _GOOSE_KINDS.get(self._goose_name):
            return kind
        return "other" if self._mcp_name else str(self.fields.get("kind", "other"))

    @property
    def _name(self) -> str:
        return self._goose_name or self._mcp_name or str(self.fields.get("name", self._title))

    @property
    def _goose_name(self) -> str:
        match self._extras:
            case {"goose": {"toolCall": {"toolName": str(name)}}}:
                return name
        return ""

    @property
    def _mcp_name(self) -> str | None:
        """SERVER__TOOL, from an agent that reports the two apart."""
        match self._extras, self.fields.get("raw_input"):
            case {"gemini-cli": {"mcp": {"server_name": server, "tool_name": tool}}}, _:
                return f"{server}__{tool}"
            case {"is_mcp_tool_call": True}, {"server": server, "tool": tool}:  # Codex
                return f"{server}__{tool}"
            case _, {"capability_id": str(tool)} if self._title == "use_capability":  # Reasonix
                return tool.removeprefix("mcp-tool:").replace("/", "__")
        return None

    @property
    def _title(self) -> str:
        return str(self.fields.get("title", ""))

    @property
    def _tool(self) -> str:
        is_named = self._kind == "other" and re.fullmatch(r"[\w-]{1,64}", self._name)
        return self._name if is_named else _TOOLS.get(self._kind, self._kind)

    @property
    def _input(self) -> dict[str, Any]:
        match self.fields.get("raw_input"):
            case {"arguments": dict(given)} if self._mcp_name:
                return given
            case dict(given):
                return given
        return {}

    @property
    def _command(self) -> str:
        match self._input:
            case {"command": str(line) | [_, "-c" | "-lc", str(line)]} | {"cmd": str(line)}:
                return line
            case {"command": [*words]}:
                return shlex.join(map(str, words))
            case {"commands": [*commands]}:
                return "\n".join(map(str, commands))
        return self._title

    @property
    def _paths(self) -> list[str]:
        places = [*self.fields.get("locations", ()), *self.fields.get("content", ())]
        named = [place.path for place in places if hasattr(place, "path")]
        return sorted(set(named or (str(self._input[k]) for k in _PATH_KEYS if k in self._input)))

    def _content_texts(self) -> Iterator[str]:
        for part in self.fields.get("content", ()):
            match part:
                case schema.ContentToolCallContent(content=schema.TextContentBlock(text=text)):
                    yield text
                case schema.FileEditToolCallContent(path=path):
                    yield f"Changed {path}."


def _as_text(output: object) -> str:
    match output:
        case str(text) | {"result": {"content": [{"text": str(text)}]}}:
            return text
    return json.dumps(output, ensure_ascii=False)
