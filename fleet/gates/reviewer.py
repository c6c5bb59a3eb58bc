"""The reviewer role: an agent with a fresh context that reads a card's diff before it merges."""

import re
from dataclasses import dataclass

from board.evidence import Finding
from fleet.agents.factory import AgentFactory
from fleet.agents.hubs import Hubs
from fleet.config.roles import REVIEWER
from fleet.gates.rework import Rework
from fleet.gates.submission import Author, Submission
from subagents import prompt
from subagents.agent import Finished, GaveUp

_VERDICT = re.compile(r"\W*(?:(?P<yes>approved?)|changes)\b[\s*_.:,-]*(?P<words>.*)", re.I | re.S)


@dataclass(frozen=True)
class Reviewer:
    agents: AgentFactory
    hubs: Hubs

    async def judge(self, author: Author, submission: Submission) -> Rework | list[Finding]:
        if not submission.patch.files:
            return []
        outcome = await author.in_time(self._review(author, submission))
        if isinstance(outcome, GaveUp):
            return [Finding("reviewer", f"the reviewer gave no verdict: {outcome.reason}")]
        if not (verdict := _VERDICT.fullmatch(outcome.summary)) or verdict["yes"]:
            return []
        wants = f"reviewer wants changes: {verdict['words']}"
        if not author.has_attempts_left:  # the checks pass, so a person decides
            return [Finding("reviewer", f"the {wants}")]
        return Rework(f"the {wants}", f"A {wants}\n\nMake them, then call finish.")

    async def _review(self, author: Author, submission: Submission) -> Finished | GaveUp:
        setup, work = await self.agents.create(REVIEWER), submission.work
        subtask = self.hubs.subtask(setup, author.hub, author.journal.side_conversation(REVIEWER))
        diff = await submission.repository.git("diff-tree", "-p", "-M", work.base, work.head)
        shown = subtask.hub.fit(diff.encode(errors="replace").decode())
        found = [each.in_full for each in submission.findings]
        opening = prompt.review(
            setup.instructions, submission.card.spec, author.summary, shown, found
        )
        return await subtask.run(opening, _ask_for_a_verdict)


def _ask_for_a_verdict(summary: str) -> str | None:
    """What to tell a reviewer whose summary neither approves nor names a change."""
    verdict = _VERDICT.fullmatch(summary)
    return None if verdict and (verdict["yes"] or verdict["words"]) else prompt.text("verdict")
