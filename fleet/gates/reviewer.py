"""The reviewer role: an agent with a fresh context that reads a card's diff before it merges."""

import re
from dataclasses import dataclass

from fleet.agents.factory import AgentFactory
from fleet.agents.hubs import Hubs
from fleet.config.roles import REVIEWER
from fleet.gates.rework import Rework
from fleet.git.card_branch import CardBranch
from mcp_servers.hub.hub import Hub
from subagents import prompt
from subagents.agent import GaveUp
from subagents.journal import Journal

_VERDICT = re.compile(r"\W*(?:(?P<yes>approved?)|changes)\b[\s*_.:,-]*(?P<words>.*)", re.I | re.S)


@dataclass(frozen=True)
class Reviewer:
    agents: AgentFactory
    hubs: Hubs

    async def review(
        self, branch: CardBranch, summary: str, hub: Hub, journal: Journal
    ) -> Rework | GaveUp | None:
        """Returns None if the reviewer approves."""
        assert journal.claim
        setup, work = await self.agents.create(REVIEWER), await branch.existing_work()
        subtask = self.hubs.subtask(setup, hub, journal.side_conversation(REVIEWER))
        diff = await branch.repository.git("diff-tree", "-p", "-M", work.base, work.head)
        shown = subtask.hub.fit(diff.encode(errors="replace").decode())
        opening = prompt.review(setup.instructions, journal.claim.card.spec, summary, shown)
        outcome = await subtask.run(opening, _ask_for_a_verdict)
        if isinstance(outcome, GaveUp):
            return outcome
        verdict = _VERDICT.fullmatch(outcome.summary)
        return Rework.review(verdict["words"]) if verdict and not verdict["yes"] else None


def _ask_for_a_verdict(summary: str) -> str | None:
    """What to tell a reviewer whose summary neither approves nor names a change."""
    verdict = _VERDICT.fullmatch(summary)
    return None if verdict and (verdict["yes"] or verdict["words"]) else prompt.text("verdict")
