"""Notices: things that the user should know, and that stop nothing."""

from dataclasses import dataclass

from board.events import Notice
from board.store import Store
from mcp_servers.redaction import Redactor


@dataclass(frozen=True)
class Notices:
    store: Store
    redactor: Redactor

    async def post(self, *texts: str) -> None:
        for text in texts:
            await self.store.record(Notice(self.redactor.redact(text)))
