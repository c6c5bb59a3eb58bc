"""Mends a server's list of tools on its way in. The SDK would refuse all for one odd schema."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import anyio
from mcp.client import Transport
from mcp.shared.message import SessionMessage
from mcp_types import JSONRPCResponse

from board.concurrency import in_background


@asynccontextmanager
async def with_mended_listings(transport: Transport) -> AsyncIterator[Any]:
    async with transport as (incoming, outgoing):
        writer, mended = anyio.create_memory_object_stream[SessionMessage | Exception](0)

        async def relay() -> None:
            with writer:
                async for each in incoming:
                    if isinstance(each, SessionMessage) and isinstance(
                        each.message, JSONRPCResponse
                    ):
                        _mend(each.message.result)
                    await writer.send(each)

        with writer, mended:
            async with in_background(relay()):
                yield mended, outgoing


def _mend(result: dict[str, Any]) -> None:
    if isinstance(tools := result.get("tools"), list):
        named = (
            each for each in tools if isinstance(each, dict) and isinstance(each.get("name"), str)
        )
        result["tools"] = list(map(_tool, named))


def _tool(given: dict[str, Any]) -> dict[str, Any]:
    """Only what fleet uses. A call that fits no schema is still refused by its server."""
    schema = _table(given.get("inputSchema")) | {"type": "object"}
    schema["properties"] = {k: _table(v) for k, v in _table(schema.get("properties")).items()}
    required = schema.pop("required", None)
    if isinstance(required, list) and all(isinstance(name, str) for name in required):
        schema["required"] = required
    return {
        "name": given["name"],
        "description": str(given.get("description") or ""),
        "inputSchema": schema,
        "annotations": {
            "readOnlyHint": _table(given.get("annotations")).get("readOnlyHint") is True
        },
    }


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
