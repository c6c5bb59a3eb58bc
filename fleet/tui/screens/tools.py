"""Each MCP server: its health, and its tools with their calls and errors."""

from collections.abc import Iterator
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from fleet.api.tool_stats import ServerRecord, server_records
from fleet.formatting import count, one_line
from fleet.tui import styles
from fleet.tui.screens.live import LiveScreen
from fleet.tui.widgets.rows import Rows

_EMPTY = "No server has been started yet. Press p to try them, or r to run the board."


class Lines(Rows):
    lines: list[Content]

    def line_of(self, row: int, line: int) -> Content:
        return self.lines[row]


class ToolsScreen(LiveScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,t", "app.pop_screen", "Back"),
        Binding("p", "probe", "Try servers", tooltip="Start every server now, to see its health"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._reading = False
        self._heading, self._listing = Static(id="about"), Lines()

    def body(self) -> ComposeResult:
        yield self._heading
        yield self._listing

    def show_state(self) -> None:
        if not self._reading:
            self._reading = True
            self.run_worker(self.app.guarded(self._load()))

    async def _load(self) -> None:
        try:
            servers = await server_records(self.app.fleet)
        finally:
            self._reading = False
        width = max((len(tool.name) for server in servers for tool in server.tools), default=0) + 2
        heading = f"{'':<{width + 2}}{'calls':>6}{'errors':>8}{'tokens':>8}"
        self._heading.update(styles.text(heading if servers else _EMPTY, styles.MUTED))
        listing = self._listing
        listing.lines = [line for server in servers for line in _lines(server, width)]
        listing.lay_out(1 for _ in listing.lines)

    def action_probe(self) -> None:
        async def probe() -> None:
            await self.app.import_runner()
            from fleet.api.tools import list_tools

            await list_tools(self.app.fleet)

        self.app.tell("Starting the servers…", seconds=3)
        self.app.perform(probe())


def _lines(server: ServerRecord, width: int) -> Iterator[Content]:
    health = (
        styles.text("✗ down", styles.BAD) if server.problem else styles.text("✓ ok", styles.GOOD)
    )
    tools = styles.text(count(len(server.tools), "tool"), styles.MUTED)
    yield styles.joined(styles.text(server.name, "bold"), health, tools)
    for line in (server.problem or "").splitlines():
        yield styles.text(f"  {line}", styles.BAD)
    for tool in server.tools:
        yield Content.assemble(
            styles.text(f"  {tool.name:<{width}}{tool.calls:>6}"),
            styles.text(f"{tool.errors:>8}", styles.BAD if tool.errors else styles.MUTED),
            styles.text(f"{tool.tokens:>8}  {one_line(tool.description)}", styles.MUTED),
        )
    yield Content()
