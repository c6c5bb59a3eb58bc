"""How each MCP server has fared since the tools were last listed."""

from collections import Counter
from dataclasses import dataclass

from board.events import RunStarted, ToolCalled, ToolResult, ToolsListed
from fleet.api.open_board import OpenBoard

_DOWN = "Its last call timed out, or it died. It is started again for the next call."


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
    """Each server as last listed, with the calls and errors of the latest run."""
    store = fleet.store
    if not (listed := await store.latest(ToolsListed)):
        return []
    run_start = started.id if (started := await store.latest(RunStarted)) else 0
    results = await store.all_of(ToolResult, after=min(run_start, listed.id))
    called = await store.all_of(ToolCalled, after=run_start)
    calls = Counter(each.tool for each in called if each.decision != "ask")
    errors = Counter(each.tool for each in results if each.error and each.id > run_start)
    newest_first = [each for each in reversed(results) if each.id > listed.id]
    records = []
    for server in listed.servers:
        tools = [
            ToolRecord(
                tool.name, tool.description, tool.tokens, calls[tool.name], errors[tool.name]
            )
            for tool in server.tools
        ]
        names = {tool.name for tool in tools}
        is_down = next((each.server_failed for each in newest_first if each.tool in names), False)
        records.append(
            ServerRecord(server.name, server.failure or (_DOWN if is_down else None), tools)
        )
    return records
