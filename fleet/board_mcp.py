"""`fleet mcp serve`: the board as MCP tools, for an editor or another agent.

It has a tool for each action that `fleet.views.actions` opens to agents.
"""

import base64
import json
from dataclasses import dataclass

from mcp.server.mcpserver import MCPServer

from board.actions import Action
from board.cards import Attachment, Spec
from board.errors import InvalidInput
from fleet.api import Fleet, background, performing, work
from fleet.api.choosing import which_of
from fleet.api.retracting import reporting
from fleet.api.templates import add_from_fields
from fleet.config import variables
from fleet.views.actions import FOR_AGENTS, FOR_ANY_CARD, FOR_MANY
from fleet.views.fields import FIELDS
from mcp_servers.builtin import ToolFunction, make_server
from mcp_servers.redaction import Redactor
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
class AttachedFile:
    """A file, given by its content. A path would let a client read any file of the user's."""

    name: str
    text: str = ""
    base64: str = ""


@dataclass(frozen=True)
class BoardTools:
    fleet: Fleet

    def server(self) -> MCPServer:
        return make_server(
            "fleet",
            read_only=[
                self.list_cards,
                self.list_groups,
                self.show_card,
                self.read_diff,
                self.list_decisions,
                self.follow_run,
            ],
            mutating=[self.add_card, *map(self._tool_for, FOR_AGENTS), self.start_run],
        )

    async def list_cards(self, group: str = "") -> str:
        """List every card, or those of one group, with its status."""
        return json.dumps([v.as_json() for v in (await self.fleet.cards(group or None)).values()])

    async def list_groups(self) -> str:
        """List each group with its progress, and why any of its cards differ from its pilot."""
        return json.dumps([group.as_json() for group in (await self.fleet.groups()).values()])

    async def show_card(self, id: str) -> str:
        """Show one card."""
        return json.dumps((await self.fleet.card(_checked(id))).as_json())

    async def read_diff(self, id: str) -> str:
        """Show what a card has changed."""
        # What an agent has read must not pass for what the person saw, so this is no `look_at`.
        found = await work.work_of(self.fleet, (await self.fleet.card(_checked(id))).card)
        text = (await work.diff(self.fleet, found)).encode(errors="replace").decode()
        redactor = Redactor(variables.secrets(self.fleet.read_config()))
        return cut(redactor.redact(text), _MAX_DIFF_CHARS) or "It has changed nothing."

    async def list_decisions(self) -> str:
        """List the decisions that bind cards. Only a person can make one, with `fleet decide`."""
        return json.dumps([each.as_json() for each in await self.fleet.decisions()])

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
        model: str = "",
        agent: str = "",
        best_of: int = 1,
        attachments: tuple[AttachedFile, ...] = (),
        accept: tuple[str, ...] = (),
        changes_tests: bool = False,
        group: str = "",
        each: str = "",
        items: tuple[str, ...] = (),
        pilot: int = 1,
    ) -> str:
        """Add a card, and return its id. It starts once the cards in `after` have landed, and
        lands once the shell commands in `verify` pass. `base` is the branch that it is for, if
        that is not the board's usual one. `model` and `agent` name a model and a role in
        fleet.toml. `best_of` agents try it at once. Give each attachment as text or as base64.
        `accept` has criteria. With `changes_tests` it may change what tests expect. Cards of
        one `group` are steered and reviewed together. With `each`, a glob of tracked paths, or
        with `items`, it adds a card for each, in place of {item}, and returns an id on each line.
        The first `pilot` cards go first, and the others learn from them. DIR:ID in `after` waits
        for a card of the repository at DIR, and makes this a draft for a person to approve."""
        given = {**locals(), "id": _checked(id), "after": _distinct(after)}
        given["attachments"] = tuple(map(self._attachment, attachments))
        values = {name: field.parse(given[name]) for name, field in FIELDS.items()}
        asked = await self.fleet.with_links_apart(Spec(title, after=values["after"]))
        values |= {"after": asked.all_after, "draft": draft or bool(asked.after_elsewhere)}
        if each and items:
            raise InvalidInput("The items were given twice.", "Give each or items, not both.")
        if not (each or items):
            return (await performing.save(self.fleet, None, values)).id
        added = await add_from_fields(self.fleet, values | {"each": each or items, "pilot": pilot})
        return "\n".join(card.id for card in added) or "Every item has its card already."

    def _attachment(self, file: AttachedFile) -> Attachment:
        try:
            content = base64.b64decode(file.base64) or file.text.encode()
        except ValueError:
            raise InvalidInput(
                f"Cannot decode the attachment {file.name[:40]!r}.", "Give valid base64, or text."
            ) from None
        return self.fleet.attachment(file.name, content)

    def _tool_for(self, action: Action) -> ToolFunction:
        async def with_text(id: str, text: str) -> str:
            view = await self.fleet.card(_checked(id))
            result = await performing.on_card(self.fleet, view, action, text)
            return str(result) if result.title else await self.show_card(view.id)

        async def plain(id: str) -> str:
            return await with_text(id, "")

        async def on_many(id: str = "", ids: tuple[str, ...] = (), group: str = "") -> str:
            fleet, news = self.fleet, list[str]()
            which = which_of(_distinct((id, *ids) if id else ids), group or None)
            act = {Action.RETRY: fleet.retry_all, Action.CANCEL: fleet.cancel_all}[action]
            async with reporting(fleet, news.append):
                cards = await act(which)
            if news:
                return "\n".join([performing.done_to(cards, action), *news])
            views = await fleet.cards()
            found = [views[card.id].as_json() for card in cards]
            return json.dumps(found if ids or group else found[0])

        row = FOR_ANY_CARD[action]
        tool: ToolFunction = on_many if action in FOR_MANY else with_text if row.field else plain
        several = " Give `id`, or several `ids`, or a `group`." if action in FOR_MANY else ""
        tool.__name__, tool.__doc__ = f"{action}_card", f"{row.help}.{several}"
        return tool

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
