"""Recovers tool calls that a model wrote as text and its server did not parse."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from board.messages import Message, ToolCall
from mcp_servers.text import encodable
from subagents import repair
from subagents.messages import Prefix, Reply, new_call_id
from subagents.tool_names import meant_tool

_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
# Code and reasoning are matched too, so that no call is found inside them.
_OPENING = re.compile(
    rf"{_CODE.pattern}|<think>.*?(?:</think>|\Z)"
    r"|(?P<xml>(?:<tool_call>\s*)?<function=(?P<name>[\w.-]+)>)"
    r"|(?P<json><tool_call>\s*)(?=\{)",
    re.DOTALL,
)
_PARAMETER = re.compile(
    r"\s*<parameter=\s*([\w.-]+)\s*>\n?(.*?)\n?</parameter>(?=\s*(?:<parameter=|</function>))",
    re.DOTALL,
)
_END_OF_XML = re.compile(r"\s*</function>(?:\s*</tool_call>)?")
_END_OF_JSON = re.compile(r"</tool_call>|\Z")

# Where a call ends in the text, its name and its arguments.
_Found = tuple[int, str, str]


class _JsonCall(NamedTuple):
    name: str
    arguments: str
    # What the model said first, in a reply that was held to JSON.
    thought: str


def with_repaired_calls(reply: Reply, prefix: Prefix) -> Reply:
    """The reply with its calls recovered, and their names and arguments repaired."""
    schemas = {tool["name"]: tool["parameters"] for tool in prefix.tools}
    message = reply.message if reply.message.calls else recover(reply.message)

    def repaired(call: ToolCall) -> ToolCall:
        name = meant_tool(call.name, schemas)
        return ToolCall(call.id, name, repair.repair(call.arguments, schemas.get(name, {}), name))

    return replace(reply, message=replace(message, calls=tuple(map(repaired, message.calls))))


def recover(message: Message) -> Message:
    """Reads Hermes' JSON, Qwen's XML, or a reply that is one JSON call and nothing else."""
    if whole := _as_call(message.text):
        call = ToolCall(new_call_id(), encodable(whole.name), whole.arguments)
        return replace(message, text=encodable(whole.thought), calls=(call,))
    text, prose, calls, position = message.text, [], [], 0
    for start, (end, name, arguments) in _calls_in(text):
        prose.append(text[position:start])
        calls.append(ToolCall(new_call_id(), encodable(name), arguments))
        position = end
    remaining = "".join([*prose, text[position:]]).strip()
    return replace(message, text=remaining, calls=tuple(calls)) if calls else message


def split_off_code(text: str) -> tuple[str, str]:
    """The text outside backticks, and the text inside them."""
    return _CODE.sub(" ", text), "\n".join(_CODE.findall(text))


def mentions_call(text: str, tools: Iterable[str]) -> bool:
    """Whether the text has what looks like a call of one of these tools, in any notation."""
    name = f"(?:{'|'.join(map(re.escape, tools))})"
    as_json, as_python = rf"""["']name["']\s*:\s*["']{name}["']""", rf"(?<![\w.]){name}\(\w+\s*="
    return bool(re.search(f"<tool_call>|<function=|{as_json}|{as_python}", text))


def opens_call(text: str) -> bool:
    """Whether `recover` may find a call in a text that begins like this."""
    return text.lstrip().startswith("{") or any(_calls_in(text))


def _calls_in(text: str) -> Iterator[tuple[int, _Found]]:
    # Some chat templates write <think> themselves, so the reply has only the closing tag.
    thought, closed, _ = text.partition("</think>")
    position = len(thought) if closed and "<think>" not in thought else 0
    while opening := _OPENING.search(text, position):
        position = opening.end()
        if opening["xml"] or opening["json"]:
            found = (
                _xml(text, position, opening["name"]) if opening["xml"] else _json(text, position)
            )
            yield opening.start(), found
            position = found[0]


def _xml(text: str, start: int, name: str) -> _Found:
    values, position = {}, start
    while (parameter := _PARAMETER.match(text, position)) and parameter[1] not in values:
        values[parameter[1]], position = parameter[2], parameter.end()
    # With a closing tag missing, one value would swallow the next.
    swallowed = any(re.search("^<parameter=", each, re.MULTILINE) for each in values.values())
    if (end := _END_OF_XML.match(text, position)) and not swallowed:
        return end.end(), name, json.dumps(values, ensure_ascii=False)
    return len(text), name, f"<function={name}>{text[start:]}"


def _json(text: str, start: int) -> _Found:
    for end in _END_OF_JSON.finditer(text, start):  # the tag may also occur inside a string
        if call := _as_call(text[start : end.start()]):
            return end.end(), call.name, call.arguments
    # The call cannot run. It is returned anyway, so that the model is told why.
    named = re.match(r"""\{\s*["']name["']\s*:\s*["']([\w.-]+)""", text[start:])
    return len(text), named[1] if named else "", f"<tool_call>{text[start:]}"


def _as_call(text: str) -> _JsonCall | None:
    with suppress(ValueError, TypeError, RecursionError):
        match found := repair.loads(text):
            case {"name": str(name), "arguments": given} | {"name": str(name), "parameters": given}:
                if not isinstance(given, str):
                    given = json.dumps(given, ensure_ascii=False)
                return _JsonCall(name, given, str(found.get("thought", "")))
    return None
