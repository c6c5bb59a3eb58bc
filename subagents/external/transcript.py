"""Records what an ACP agent says and does, and commits its work as it goes."""

from collections import defaultdict
from contextlib import suppress

from acp import schema

from board.errors import EnvironmentProblem
from board.events import PlanStep, PlanUpdated
from board.messages import Message, ToolCall
from board.usage import Spent, Usage
from mcp_servers.hub.hub import CallResult
from subagents.agent import Assignment
from subagents.external.redacted_output import RedactedOutput
from subagents.external.spec import ExternalAgentSpec
from subagents.external.steps import Report, Step
from subagents.external.usage import Tally, TurnUsage
from subagents.messages import Reply

_FINAL_STATUSES = ("completed", "failed")
_OPENHANDS_BATCH = "Confirm Agent Actions"


class AcpRecorder:
    """The record of one ACP session."""

    def __init__(self, agent_spec: ExternalAgentSpec, assignment: Assignment, tally: Tally) -> None:
        self.agent_spec = agent_spec
        self.assignment = assignment
        # The agent's last message, which is the summary if it never calls finish.
        self.last_message = ""
        self._live_output = RedactedOutput(assignment.live_output, assignment.hub.redactor)
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._steps: defaultdict[str, Step] = defaultdict(Step)
        self._tally = tally

    async def note(self, update: object) -> Step | None:
        """Returns the step that the update has ended, if any."""
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._add_chunk(self._text, text)
            case schema.AgentThoughtChunk(content=schema.TextContentBlock(text=text)):
                self._add_chunk(self._reasoning, text)
            case Spent() | Usage() | TurnUsage():
                self._tally.note(update)
            case schema.AgentPlanUpdate(entries=entries):
                steps = [PlanStep(self._redact(e.content), e.status) for e in entries]
                await self.assignment.conversation.journal.write(PlanUpdated(steps))
            case schema.ToolCallStart() | schema.ToolCallProgress():
                return await self._track_call(update)
        return None

    async def record_request(self, request: schema.ToolCallUpdate) -> list[Step]:
        """Log the calls that a request for permission is about, and return their steps."""
        steps = [] if request.tool_call_id in self._steps else self._announced_calls(request)
        for step in (steps := steps or [self._update(request)]):
            step.asked = True
            await self._record_call(step)
        return steps

    async def abort_turn(self) -> None:
        """Record a turn that ended in a failure.

        If the agent sent nothing, the prompt may not have reached it. Nothing is recorded then, so
        that the prompt is sent again.
        """
        if self._text or self._reasoning or self._steps:
            await self._record_end(await self._try_checkpoint())

    async def end_turn(self) -> None:
        """Commit the turn's work. The turn and its cost are recorded even if the commit fails."""
        commit = None
        try:
            commit = await self.assignment.checkpoint()
        finally:
            await self._record_end(commit)

    async def _record_end(self, commit: str | None) -> None:
        for step in self._steps.values():
            if step.recorded and not step.ended:
                result = CallResult("The turn ended before this call did.", is_error=True)
                await self.assignment.conversation.record_external_result(
                    step.recorded, result, commit
                )
        self._steps.clear()
        await self._record_reply(())

    def _announced_calls(self, request: schema.ToolCallUpdate) -> list[Step]:
        """Reasonix asks under a new id. So does OpenHands, for all its waiting calls at once."""
        waiting = [step for step in self._steps.values() if not (step.asked or step.ended)]
        if request.title == _OPENHANDS_BATCH:
            return waiting
        return [step for step in waiting if step.is_same_call(request)][:1]

    def _update(self, report: Report) -> Step:
        step = self._steps[report.tool_call_id]
        step.update(report)
        return step

    async def _record_call(self, step: Step) -> None:
        if not step.recorded:
            self.assignment.check_limits()
            self.agent_spec.meter.check()
            step.recorded = step.for_log(self._redact)
            await self._record_reply((step.recorded,))

    async def _track_call(self, report: Report) -> Step | None:
        step = self._update(report)
        # While a call is pending, its arguments may still be coming.
        if step.ended or step.status == "pending":
            return None
        await self._record_call(step)
        if step.status not in _FINAL_STATUSES:
            return None
        assert step.recorded
        step.ended = True
        commit = await self._try_checkpoint() if step.may_have_acted else None
        result = CallResult(self.assignment.hub.fit(step.output), is_error=step.status == "failed")
        await self.assignment.conversation.record_external_result(step.recorded, result, commit)
        return step

    async def _try_checkpoint(self) -> str | None:
        # The agent is still working, so a file may vanish while git reads it. The next checkpoint
        # commits whatever this one missed.
        with suppress(EnvironmentProblem):
            return await self.assignment.checkpoint()
        return None

    def _add_chunk(self, pieces: list[str], text: str) -> None:
        pieces.append(text)
        self._live_output.add(text)

    async def _record_reply(self, calls: tuple[ToolCall, ...]) -> None:
        reply_text, reasoning = (
            self.assignment.hub.fit("".join(p)) for p in (self._text, self._reasoning)
        )
        self._text, self._reasoning = [], []
        self.last_message = reply_text.strip() or self.last_message
        new = self._tally.take_new()
        message = Message(
            "assistant", reply_text, calls, model=self.agent_spec.name, reasoning=reasoning
        )
        await self.assignment.conversation.record_external_reply(
            Reply(message, new.usage, new.cost)
        )
        self.agent_spec.meter.add(new.usage.computed or 0, new.cost or 0)
        self._live_output.clear()

    def _redact(self, text: str) -> str:
        return self.assignment.hub.redactor.redact(text)
