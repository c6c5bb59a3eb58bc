"""Notices that a person has changed the rules for agents, and makes a directive of that."""

import asyncio
import hashlib
import time
from contextlib import suppress
from dataclasses import dataclass, field

from board import steering
from board.errors import InvalidInput
from board.events import Notice
from board.rule_scope import ROOT, described
from board.steering import Directive, Kind
from board.store import Transaction
from board.store.card_cache import CardCache
from board.store.facts import ALL, Fact
from fleet.briefing.rules import Rules, read_rules
from fleet.git.command import GitError
from fleet.git.repository import Repository
from fleet.merge.steering import SENT_BACK, send_back_unheard
from fleet.text_files import read_text
from mcp_servers.hidden_characters import HiddenCharacterFilter
from mcp_servers.redaction import Redactor

_POLL_SECONDS = 2
# Git takes long to list a large checkout, so the pause grows with that.
_PAUSE_PER_LOOK = 50


@dataclass(frozen=True)
class RulesWatch:
    repository: Repository
    cards: CardCache
    redactor: Redactor
    # The rules of each scope but the root, for agents that first touch it. Kept up to date.
    nested: dict[str, str] = field(default_factory=dict)

    async def look(self) -> None:
        """Record any change, and send back each card that has stopped with something to hear."""
        store = self.cards.store
        # A file that cannot be read is being saved, or is reported as the next run starts.
        with suppress(OSError, InvalidInput, GitError):
            await self._note(await read_rules(self.repository.git, read_text))
        directives = await store.directives()
        cards = (await self.cards.fresh()).values() if directives else ()
        if any(steering.reach(card, directives) in SENT_BACK for card in cards):
            async with store.write() as tx:
                await send_back_unheard(tx, self.repository)

    async def keep_looking(self) -> None:
        took = 0.0
        while True:
            await asyncio.sleep(max(_POLL_SECONDS, _PAUSE_PER_LOOK * took))
            began = time.monotonic()
            await self.look()
            took = time.monotonic() - began

    async def _note(self, found: Rules) -> None:
        rules = found.by_scope()
        store, now = self.cards.store, {scope: _digest(text) for scope, text in rules.items()}
        if now != await store.get_fact(Fact.RULES, ALL):
            async with store.write() as tx:
                before = await tx.get_fact(Fact.RULES, ALL)
                await tx.set_fact(Fact.RULES, ALL, now)
                for text in found.notices:
                    await tx.record(Notice(self.redactor.redact(text)))
                for scope in sorted(now.keys() | before) if before is not None else ():
                    if now.get(scope) != before.get(scope):
                        await self._record(tx, scope, rules.get(scope, ""))

    async def _record(self, tx: Transaction, scope: str, text: str) -> None:
        text, scope = (
            self.redactor.redact(HiddenCharacterFilter().text(each, "")) for each in (text, scope)
        )
        about = "" if scope == ROOT else scope
        await tx.add_directive(Directive(Kind.RULES, text, about))
        whose = f"The rules for {described(about)}" if about else "The project's rules"
        await tx.record(Notice(f"{whose} have changed. Cards that have not landed will hear that."))
        if about and text:
            self.nested[about] = text
        else:
            self.nested.pop(about, None)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]
