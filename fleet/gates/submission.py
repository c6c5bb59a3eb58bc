"""Finished work, as the gates are given it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from board.cards import Card, Work
from board.evidence import Evidence, Finding
from fleet.gates.card_setup import CardSetup
from fleet.gates.rework import Rework
from fleet.git.patch import Patch
from fleet.git.repository import Repository
from subagents.journal import Journal

if TYPE_CHECKING:  # these are slow to load, and a delivery needs no agent
    from mcp_servers.hub.hub import Hub
    from subagents.agent import Finished, GaveUp


@dataclass(frozen=True)
class Submission:
    """All that there is of a person's edits. A gate that needs no more judges those too."""

    repository: Repository
    card: Card
    work: Work
    patch: Patch
    # From the gates so far.
    findings: tuple[Finding, ...] = ()
    evidence: Evidence | None = None


@dataclass(frozen=True, kw_only=True)
class Author:
    """The agent that has called `finish`, with its workspace still open."""

    summary: str
    setup: CardSetup
    hub: "Hub"
    journal: Journal
    # Whether it could still change a file and finish again, and whether that may cost an attempt.
    has_turns_left: bool
    has_attempts_left: bool
    # Runs another agent on the card's behalf, within the card's time limit.
    in_time: "Callable[[Awaitable[Finished | GaveUp]], Awaitable[Finished | GaveUp]]"

    async def was_told(self, opening: str) -> bool:
        return any(each.text.startswith(opening) for each in await self.journal.feedback())

    async def question(self, reason: str, opening: str, rest: str) -> Rework | None:
        """Rework that costs no attempt. None if it has had this opening, or has no turn left."""
        if not self.has_turns_left or await self.was_told(opening):
            return None
        return Rework(reason, opening + rest, is_free=True)
