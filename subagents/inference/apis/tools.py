"""The tools' schemas, in a form that the server takes."""

from collections.abc import Mapping
from typing import Any

from mcp_servers.hub.tools import is_qualified
from subagents.inference import servers
from subagents.inference.adjustments import Adjustment
from subagents.inference.apis import Json
from subagents.inference.endpoint import Endpoint
from subagents.messages import Request

_SCALARS = ("string", "integer", "number", "boolean")
_TYPES = (*_SCALARS, "array", "object")


def tools_for(endpoint: Endpoint, request: Request) -> list[Mapping[str, Any]]:
    """Each has a name, a description and parameters, and may be marked `strict`."""
    return [
        _configured(endpoint, tool) if is_qualified(tool["name"]) else _built_in(endpoint, tool)
        for tool in request.prefix.tools
    ]


def _configured(endpoint: Endpoint, tool: Mapping[str, Any]) -> Mapping[str, Any]:
    """An MCP server's tool is never strict: a grammar cannot hold every schema, and may misread it.

    The hub checks each call against the whole schema, so a plainer one loses no safety.
    """
    if Adjustment.PLAIN_SCHEMAS not in endpoint.adjustments:
        return tool
    return {**tool, "parameters": plain_schema({**tool["parameters"], "type": "object"})}


def _built_in(endpoint: Endpoint, tool: Mapping[str, Any]) -> Mapping[str, Any]:
    if not endpoint.kind.strict or Adjustment.NO_STRICT in endpoint.adjustments:
        return tool
    if endpoint.kind is not servers.OPENAI:
        return {**tool, "strict": True}
    closed = _strict_schema(tool["parameters"])
    return {**tool, "parameters": closed, "strict": True} if closed else tool


def plain_schema(schema: object) -> Json:
    """Only the names, types, choices and descriptions, which every server understands."""
    given = schema if isinstance(schema, dict) else {}
    if isinstance(choices := given.get("anyOf"), list) and choices and "type" not in given:
        given = plain_schema(choices[0]) | given
    plain: Json = {"type": given["type"]} if given.get("type") in _TYPES else {}
    if isinstance(given.get("description"), str):
        plain["description"] = given["description"]
    if plain.get("type") == "string" and given.get("enum"):
        plain["enum"] = given["enum"]
    if plain.get("type") == "array":
        plain["items"] = plain_schema(given.get("items"))
    if isinstance(properties := given.get("properties"), dict):
        plain["properties"] = {name: plain_schema(each) for name, each in properties.items()}
        if isinstance(required := given.get("required"), list):
            plain["required"] = [name for name in properties if name in required]
    return plain


def _strict_schema(schema: Mapping[str, Any]) -> Json | None:
    """A flat schema in OpenAI's strict form: all keys are required, and optional ones take null."""
    properties = {}
    for name, given in schema["properties"].items():
        if given.get("items", given).get("type") not in _SCALARS:
            return None
        optional = name not in schema.get("required", ())
        kept = {key: value for key, value in given.items() if key != "default"}
        properties[name] = {"anyOf": [kept, {"type": "null"}]} if optional else kept
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}
