"""A server's tools, as a model is shown them."""

import hashlib
import json
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import mcp_types
from mcp import Client
from mcp_types import (
    CallToolResult,
    EmbeddedResource,
    PaginatedResult,
)

from board.events import ListedTool
from board.tokens import estimate_tokens
from mcp_servers.builtin import text_result
from mcp_servers.hub.arguments import ArgumentValidator
from mcp_servers.hub.connection import Connection, OnProgress, ServerFailure
from mcp_servers.text import MAX_DEPTH, is_too_deep

Arguments = dict[str, Any]
_Page = TypeVar("_Page", bound=PaginatedResult)

_MAX_NAME = 64
# Anthropic refuses a whole request if one argument has another name, such as OData's `$filter`.
_ARGUMENT_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_MAX_PAGES = 1000
_MAX_TOOLS = 20_000


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, Any]
    server: str
    read_only: bool
    invoke: Callable[[Arguments, Client, OnProgress | None], Awaitable[CallToolResult]]
    # Added to each successful result.
    reminder: str = ""

    @property
    def schema(self) -> dict[str, Any]:
        return {"name": self.name, "description": self.description, "parameters": self.parameters}

    @property
    def tokens(self) -> int:
        return estimate_tokens(json.dumps(self.schema))

    @property
    def summary(self) -> ListedTool:
        return ListedTool(self.name, self.description[:200], self.tokens)

    @property
    def has_portable_names(self) -> bool:
        """Whether every model API takes the names of its arguments."""
        return all(map(_ARGUMENT_NAME.fullmatch, _property_names(self.parameters)))

    @cached_property
    def checker(self) -> ArgumentValidator:
        return ArgumentValidator(self.name, self.parameters)


def flat_schema(**required: str) -> dict[str, Any]:
    properties = {name: {"type": kind} for name, kind in required.items()}
    return {"type": "object", "properties": properties, "required": list(required)}


async def discover(
    connection: Connection, left_out: Callable[[str], object] = lambda _: None
) -> list[Tool]:
    """List a server's tools, under its own names for them. `left_out` is told of unusable ones."""

    async def listed(client: Client) -> list[Tool]:
        pages = await _pages(client.list_tools) if client.server_capabilities.tools else []
        # A call names its tool, so a name that is listed twice is still one tool.
        by_name = {tool.name: tool for page in pages for tool in page.tools}
        if len(by_name) > _MAX_TOOLS:
            raise ServerFailure(
                f"The MCP server {connection.name!r} lists more than {_MAX_TOOLS:,} tools."
            )
        for name in [name for name, tool in by_name.items() if is_too_deep(tool.input_schema)]:
            left_out(f"{name[:_MAX_NAME]!r}, whose schema is nested over {MAX_DEPTH} levels deep")
            del by_name[name]
        return [_from_listing(connection.name, tool) for tool in by_name.values()]

    return await connection.use(listed)


async def instructions_of(connection: Connection) -> str:
    async def given(client: Client) -> str:
        return (client.instructions or "").strip()

    return await connection.use(given)


async def resource_tools(connection: Connection) -> list[Tool]:
    """A model can only call tools, so a server's resources are offered as two tools."""

    async def has_resources(client: Client) -> bool:
        return client.server_capabilities.resources is not None

    if not await connection.use(has_resources):
        return []
    tool = partial(Tool, server=connection.name, read_only=True)
    return [
        tool(
            "list_resources", "List this server's resources.", flat_schema(), invoke=_list_resources
        ),
        tool("read_resource", "Read a resource.", flat_schema(uri="string"), invoke=_read_resource),
    ]


def qualified(tools: Sequence[Tool]) -> list[Tool]:
    """Rename tools to SERVER__TOOL, within the characters and length that model APIs accept."""
    named: dict[str, Tool] = {}
    # Valid names go first, so that in a collision the sanitized name gets the suffix.
    for tool in sorted(
        tools, key=lambda tool: (_sanitized(tool.name) != tool.name, tool.server, tool.name)
    ):
        name = _sanitized(f"{tool.server}__{tool.name}")
        while name in named or len(name) > _MAX_NAME:
            digest = hashlib.sha256(f"{name}\0{tool.server}\0{tool.name}".encode()).hexdigest()[:6]
            name = f"{name[: _MAX_NAME - 7]}_{digest}"
        named[name] = replace(tool, name=name)
    return list(named.values())


def is_qualified(name: str) -> bool:
    """Whether this is the name of a configured server's tool. A long one may have lost its `__`."""
    return "__" in name or len(name) == _MAX_NAME


def _sanitized(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def _property_names(schema: object) -> Iterator[str]:
    if isinstance(schema, dict):
        if isinstance(properties := schema.get("properties"), dict):
            yield from properties
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else ():
        yield from _property_names(part)


def _from_listing(server: str, tool: mcp_types.Tool) -> Tool:
    return Tool(
        tool.name,
        tool.description or "",
        _parameters(tool),
        server,
        read_only=bool(tool.annotations and tool.annotations.read_only_hint),
        invoke=lambda given, client, told: client.call_tool(
            tool.name, given, progress_callback=told
        ),
    )


def _parameters(tool: mcp_types.Tool) -> dict[str, Any]:
    """The tool's schema, in which `properties` is an object and `required` is a list of names."""
    schema = {"properties": {}, **_without_titles(tool.input_schema)}
    if not isinstance(schema["properties"], dict):
        schema["properties"] = {}
    required = schema.get("required", [])
    if not (isinstance(required, list) and all(isinstance(name, str) for name in required)):
        del schema["required"]
    return schema


def _without_titles(schema: Any) -> Any:
    """The schema without the titles that generators add: they cost tokens and say nothing."""
    if not isinstance(schema, dict):
        return schema
    kept = {key: value for key, value in schema.items() if key not in ("title", "$schema")}
    if isinstance(properties := kept.get("properties"), dict):
        kept["properties"] = {name: _without_titles(each) for name, each in properties.items()}
    return kept


async def _pages(fetch: Callable[..., Awaitable[_Page]]) -> list[_Page]:
    pages = [await fetch()]
    while pages[-1].next_cursor and len(pages) < _MAX_PAGES:
        pages.append(await fetch(cursor=pages[-1].next_cursor))
    return pages


async def _list_resources(_: Arguments, client: Client, __: object) -> CallToolResult:
    found = [
        resource for page in await _pages(client.list_resources) for resource in page.resources
    ]
    lines = (f"{each.uri} {each.description or each.name}" for each in found)
    return text_result("\n".join(lines) or "It lists no resources.")


async def _read_resource(arguments: Arguments, client: Client, _: object) -> CallToolResult:
    contents = (await client.read_resource(arguments["uri"])).contents
    return CallToolResult(content=[EmbeddedResource(type="resource", resource=c) for c in contents])
