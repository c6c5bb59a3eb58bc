"""The reviewer role: a fresh context that reads a card's diff before it merges."""

import re
from dataclasses import dataclass

from board.cards import Work
from fleet.attempt.agent_factory import AgentFactory
from fleet.config.roles import REVIEWER
from mcp_servers.hub.hub import Hub
from subagents import prompt
from subagents.agent import GaveUp
from subagents.journal import Journal

_VERDICT = re.compile(r"\W*(?:(?P<yes>approved?)|changes)\b[\s*_.:,-]*(?P<words>.*)", re.I | re.S)


@dataclass(frozen=True, slots=True)
class Changes:
    wanted: str


async def review(
    factory: AgentFactory, hub: Hub, journal: Journal, work: Work, summary: str
) -> Changes | GaveUp | None:
    """None is an approval."""
    assert journal.claim
    member = await factory.member(REVIEWER)
    subtask = factory.subtask(member, hub, journal.beside(REVIEWER))
    diff = await factory.engine.repository.git("diff-tree", "-p", "-M", work.base, work.head)
    shown = subtask.hub.fit(diff.encode(errors="replace").decode())
    opening = prompt.review(member.charge, journal.claim.card.spec, summary, shown)
    outcome = await subtask.run(opening, _objection)
    if isinstance(outcome, GaveUp):
        return outcome
    verdict = _VERDICT.fullmatch(outcome.summary)
    return Changes(verdict["words"]) if verdict and not verdict["yes"] else None


def _objection(summary: str) -> str | None:
    verdict = _VERDICT.fullmatch(summary)
    return None if verdict and (verdict["yes"] or verdict["words"]) else prompt.text("verdict")
