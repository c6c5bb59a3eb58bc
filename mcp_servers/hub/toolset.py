"""The tools that one model is offered. They are fixed for a run, to keep the prefix cached."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from board.errors import did_you_mean
from mcp_servers.errors import ToolFailure
from mcp_servers.hub.arguments import ArgumentValidator
from mcp_servers.hub.tools import Tool, flat_schema

FIND = "find_tools"
CALL = "call_tool"
_MAX_FOUND = 5

_FIND_PARAMETERS = flat_schema(query="string")
_CALL_PARAMETERS = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "arguments": {"type": "object", "additionalProperties": True},
    },
    "required": ["name"],
}
find_checker = ArgumentValidator(FIND, _FIND_PARAMETERS)
call_checker = ArgumentValidator(CALL, _CALL_PARAMETERS)


@dataclass(frozen=True)
class ToolSet:
    shown: Sequence[Tool]
    # Reached through `find_tools` and `call_tool`, so they cost no tokens until they are needed.
    # Their schemas reach the model as text, so no API can refuse them.
    searchable: Sequence[Tool] = ()

    @classmethod
    def within(cls, budget: int, built_in: Sequence[Tool], configured: Sequence[Tool]) -> "ToolSet":
        portable = [tool for tool in configured if tool.has_portable_names]
        if sum(tool.tokens for tool in portable) > budget:
            return cls(built_in, configured)
        return cls([*built_in, *portable], [t for t in configured if not t.has_portable_names])

    def schemas(self) -> list[dict[str, Any]]:
        schemas = [tool.schema for tool in self.shown] + self._find_and_call_schemas()
        return sorted(schemas, key=lambda schema: schema["name"])

    def get(self, name: str) -> Tool:
        tools = {tool.name: tool for tool in (*self.shown, *self.searchable)}
        if name in tools:
            return tools[name]
        names = ", ".join(schema["name"] for schema in self.schemas())
        raise ToolFailure(
            f"There is no tool {name!r}. {did_you_mean(name, tools)}Call one of: {names}."
        )

    def find(self, query: str) -> str:
        words = set(re.findall(r"[^\W_]{2,}", query.lower()))

        def score(tool: Tool) -> int:
            name, description = tool.name.lower(), tool.description.lower()
            return sum(3 * (word in name) + (word in description) for word in words)

        best = sorted(
            filter(score, self.searchable), key=lambda tool: (-score(tool), len(tool.name))
        )
        if not best:
            return (
                f"No tool matches. Search for one of: {', '.join(t.name for t in self.searchable)}"
            )
        found = (json.dumps(tool.schema, ensure_ascii=False) for tool in best[:_MAX_FOUND])
        return "\n".join([*found, f"Run one with {CALL}."])

    def _find_and_call_schemas(self) -> list[dict[str, Any]]:
        if not self.searchable:
            return []
        servers = ", ".join(sorted({tool.server for tool in self.searchable}))
        return [
            {
                "name": FIND,
                "description": f"Search the tools of: {servers}.",
                "parameters": _FIND_PARAMETERS,
            },
            {
                "name": CALL,
                "description": f"Call a tool from {FIND}.",
                "parameters": _CALL_PARAMETERS,
            },
        ]
