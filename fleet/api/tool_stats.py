"""How each MCP server has fared since the tools were last listed."""

from collections import Counter
from dataclasses import dataclass

from board.events import EventType
from fleet.api.open_board import OpenBoard


@dataclass(frozen=True, slots=True)
class ToolRecord:
    name: str
    description: str
    tokens: int
    calls: int
    errors: int


@dataclass(frozen=True, slots=True)
class ServerRecord:
    name: str
    # What is wrong with it, as far as the last call shows.
    problem: str | None
    tools: list[ToolRecord]


async def server_records(fleet: OpenBoard) -> list[ServerRecord]:
    store = fleet.store
    if not (listed := await store.latest(EventType.TOOLS_LISTED)):
        return []
    started = await store.latest(EventType.RUN_STARTED)
    called = await store.fields(
        EventType.TOOL_CALLED, "tool", "decision", after=started.id if started else 0
    )
    results = await store.fields(
        EventType.TOOL_RESULT, "tool", "error", after=started.id if started else 0
    )
    calls = Counter(tool for tool, decision in called if decision != "ask")
    errors = Counter(tool for tool, failed in results if failed)
    health = await store.fields(EventType.TOOL_RESULT, "tool", "server_failed", after=listed.id)

    records = []
    for server in listed.data["servers"]:
        tools = [
            ToolRecord(**t, calls=calls[t["name"]], errors=errors[t["name"]])
            for t in server["tools"]
        ]
        names = {tool.name for tool in tools}
        down = next((failed for tool, failed in reversed(health) if tool in names), False)
        problem = (
            "Its last call timed out, or it died. It is tried again at the next." if down else None
        )
        records.append(ServerRecord(server["name"], server["failure"] or problem, tools))
    return records
