"""An agent that speaks the Agent Client Protocol. Its process is kept between runs."""

from contextlib import AsyncExitStack
from typing import Any

from board.concurrency import in_background
from board.events import APPROVED, ConversationStarted, FeedbackKind, ModelReplied, SessionOpened
from mcp_servers.hub.hub import CallResult
from subagents.agent import Assignment, GaveUp, Outcome
from subagents.external import mcp_bridge
from subagents.external.prompting import next_prompt
from subagents.external.session import AcpSession
from subagents.external.spec import AgentFailure, ExternalAgentSpec
from subagents.external.transcript import AcpRecorder
from subagents.external.turn import Turn
from subagents.external.usage import Tally
from subagents.journal import Journal

_BETWEEN_TURNS = CallResult("Your turn has ended. Wait for the next message.", is_error=True)


class AcpAgent:
    def __init__(self, agent_spec: ExternalAgentSpec) -> None:
        self._agent_spec = agent_spec
        self._stack = AsyncExitStack()
        self._started: tuple[AcpSession, AcpRecorder] | None = None
        self._remembers = False
        self._turn: Turn | None = None

    async def run(self, assignment: Assignment) -> Outcome:
        try:
            self._started = self._started or await self._start(assignment)
            return await self._work(assignment, *self._started)
        except AgentFailure as failure:
            return GaveUp(assignment.hub.fit(f"{self._agent_spec.name} {failure}"))

    async def aclose(self) -> None:
        await self._stack.aclose()

    async def _start(self, assignment: Assignment) -> tuple[AcpSession, AcpRecorder]:
        assert assignment.spawn
        journal, stack = assignment.conversation.journal, self._stack
        starting = AcpSession.start(self._agent_spec, assignment.spawn, journal.home_name)
        session = await stack.enter_async_context(starting)
        prefix = self._agent_spec.tool_prefix
        serving = mcp_bridge.serve(session.process, assignment.hub, prefix, self._call)
        await stack.enter_async_context(in_background(serving))
        # A session's history holds absolute paths, so it is loaded only in the same folder.
        name, folder = self._agent_spec.name, session.process.folder
        earlier, tally = await _last_session(journal, name, folder)
        self._remembers = loaded = await session.open(earlier)
        await journal.write(SessionOpened(name, folder, session.id, loaded))
        return session, AcpRecorder(self._agent_spec, assignment, tally if loaded else Tally())

    async def _work(
        self, assignment: Assignment, session: AcpSession, transcript: AcpRecorder
    ) -> Outcome:
        conversation = assignment.conversation
        await assignment.between_turns()  # first, so that a pause does not use up a grant
        approvals = [event.text for event in await conversation.unread_feedback(FeedbackKind.GRANT)]
        await conversation.use_grant()
        grants = [text.removeprefix(APPROVED) for text in approvals]
        notice = [f"A person has approved this, so make the same call again: {g}" for g in grants]
        while True:
            self._agent_spec.meter.check()
            prompt = await next_prompt(
                conversation,
                remembers=self._remembers,
                sees_images=session.sees_images,
                notice="\n".join(notice),
            )
            self._remembers = True
            self._turn = turn = Turn(session, transcript, grants)
            try:
                if outcome := await turn.run(prompt):
                    return outcome
            finally:
                self._turn = None
            notice = turn.refusals
            await assignment.between_turns()

    async def _call(self, name: str, arguments: dict[str, Any]) -> CallResult:
        return await self._turn.call(name, arguments) if self._turn else _BETWEEN_TURNS


async def _last_session(journal: Journal, agent: str, folder: str) -> tuple[str | None, Tally]:
    """The id of this agent's last session in this folder, and what that session has used."""
    session, tally = None, Tally()
    for event in await journal.history():
        match event:
            case ConversationStarted():
                session, tally = None, Tally()
            case SessionOpened():
                session = event.session if (event.agent, event.folder) == (agent, folder) else None
                tally = tally if event.loaded else Tally()
            case ModelReplied():
                tally = Tally(tally.usage + event.usage, tally.cost + (event.cost or 0))
    return session, tally
