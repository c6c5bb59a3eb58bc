"""`fleet mcp serve`: the board as MCP tools, for an editor or another agent.

There are no tools to approve, answer or deliver, since only a person may do those.
"""

import json
from dataclasses import dataclass

from mcp.server.mcpserver import MCPServer

from board.cards import Spec
from board.errors import InvalidInput
from fleet.api import Fleet, background, work
from mcp_servers.builtin import make_server
from mcp_servers.text import cut

_MAX_EVENTS = 200
_MAX_WAIT_SECONDS = 50
_MAX_DIFF_CHARS = 200_000
_MAX_CURSOR = 2**63 - 1  # SQLite's largest integer
# Far more than any id has. An error quotes an unknown id, so it must not be of any length.
_MAX_ID_CHARS = 1000


async def serve(fleet: Fleet) -> None:
    await BoardTools(fleet).server().run_stdio_async()


@dataclass(frozen=True)
class BoardTools:
    fleet: Fleet

    def server(self) -> MCPServer:
        return make_server(
            "fleet",
            read_only=[self.list_cards, self.show_card, self.read_diff, self.follow_run],
            mutating=[self.add_card, self.cancel_card, self.retry_card, self.start_run],
        )

    async def list_cards(self) -> str:
        """List every card, with its status."""
        return json.dumps([view.as_json() for view in (await self.fleet.cards()).values()])

    async def show_card(self, id: str) -> str:
        """Show one card."""
        return json.dumps((await self.fleet.card(_checked(id))).as_json())

    async def read_diff(self, id: str) -> str:
        """Show what a card has changed."""
        text = (await work.diff(self.fleet, _checked(id))).encode(errors="replace").decode()
        return cut(text, _MAX_DIFF_CHARS) or "It has changed nothing."

    async def add_card(
        self,
        title: str,
        body: str = "",
        id: str = "",
        after: tuple[str, ...] = (),
        verify: tuple[str, ...] = (),
        touches: tuple[str, ...] = (),
        priority: int = 0,
        review: bool = False,
        draft: bool = False,
        base: str = "",
    ) -> str:
        """Add a card, and return its id. It starts once the cards in `after` have landed, and
        lands once the shell commands in `verify` pass. `base` is the branch that it is for, if
        that is not the board's usual one."""
        spec = Spec(
            title,
            body,
            _distinct(after),
            verify,
            touches,
            priority,
            review=review,
            base=base or None,
        )
        return (await self.fleet.add(spec, _checked(id) or None, draft=draft)).id

    async def cancel_card(self, id: str) -> str:
        """Stop a card. Its work is kept."""
        return await self.show_card((await self.fleet.cancel(_checked(id))).id)

    async def retry_card(self, id: str) -> str:
        """Queue a failed or cancelled card again."""
        return await self.show_card((await self.fleet.retry(_checked(id))).id)

    async def start_run(self, ids: tuple[str, ...] = ()) -> str:
        """Run these cards and their ancestors, or all, in the background. Pass the cursor that it
        returns to follow_run."""
        cursor = await background.current_cursor(self.fleet)
        return json.dumps(
            {"pid": await background.start_run(self.fleet, _distinct(ids)), "cursor": cursor}
        )

    async def follow_run(self, cursor: int = 0, wait: float = 20) -> str:
        """Return what has happened to cards and runs since `cursor`, waiting up to `wait` seconds
        for something to. A run's last event is run_finished."""
        if not 0 <= cursor <= _MAX_CURSOR:
            raise InvalidInput(
                "The cursor is out of range.",
                "Pass 0, or the cursor that start_run or follow_run returned.",
            )
        if not wait >= 0:  # also true of nan
            raise InvalidInput(f"Cannot wait {wait} seconds.", "Pass 0 or more as wait.")
        seconds = min(wait, _MAX_WAIT_SECONDS)
        news = await background.news_since(self.fleet, cursor, seconds=seconds, at_most=_MAX_EVENTS)
        events = [event.as_json() for event in news.events]
        return json.dumps({"events": events, "cursor": news.cursor, "running": news.running})


def _checked(card_id: str) -> str:
    if len(card_id) > _MAX_ID_CHARS:
        raise InvalidInput(
            f"{card_id[:40]!r}… is too long for a card's id.", "list_cards shows the ids."
        )
    return card_id


def _distinct(card_ids: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(_checked, dict.fromkeys(card_ids)))
