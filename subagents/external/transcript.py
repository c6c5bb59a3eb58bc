"""Writing down what an ACP agent says and does, and committing its work as it goes."""

from collections import defaultdict
from contextlib import suppress

from acp import schema

from board.errors import EnvironmentProblem
from board.events import PlanStep, PlanUpdated
from board.messages import Message, ToolCall
from board.usage import Usage
from mcp_servers.hub.hub import Result
from subagents.agent import Assignment
from subagents.external.redacted_output import RedactedOutput
from subagents.external.spec import ExternalAgentSpec
from subagents.external.steps import Report, Step
from subagents.messages import Reply
from subagents.reported_usage import amount, checked_usage

_ENDS = ("completed", "failed")


class Transcript:
    """Of one session."""

    def __init__(
        self, agent_spec: ExternalAgentSpec, assignment: Assignment, charged: float
    ) -> None:
        """It reports the cost of the whole session, of which `charged` has been counted."""
        self.agent_spec = agent_spec
        self.assignment = assignment
        # What it last said, which stands for a summary.
        self.last_words = ""
        self._live_output = RedactedOutput(assignment.live_output, assignment.hub.redactor)
        self._said: list[str] = []
        self._thought: list[str] = []
        self._steps: defaultdict[str, Step] = defaultdict(Step)
        self._charged = charged
        self._cost: float | None = None

    async def note(self, update: object) -> Step | None:
        """Returns the step that the update has ended, if any."""
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._hear(self._said, text)
            case schema.AgentThoughtChunk(content=schema.TextContentBlock(text=text)):
                self._hear(self._thought, text)
            case schema.UsageUpdate(cost=schema.Cost(amount=cost)) if amount(cost) is not None:
                self._cost = cost
            case schema.AgentPlanUpdate(entries=entries):
                steps = [PlanStep(self._clean(e.content), e.status) for e in entries]
                await self.assignment.conversation.journal.write(PlanUpdated(steps))
            case schema.ToolCallStart() | schema.ToolCallProgress():
                return await self._follow(update)
        return None

    async def begun(self, report: Report) -> Step:
        """The step, which is now in the log."""
        step = self._steps[report.tool_call_id]
        step.learn(report)
        if not step.recorded:
            self.assignment.check_limits()
            self.agent_spec.meter.check()
            step.recorded = step.for_log(self._clean)
            await self._reply((step.recorded,))
        return step

    async def break_off(self) -> None:
        """A prompt that it has not answered at all may never have reached it, and is sent again."""
        if self._said or self._thought or self._steps:
            await self._record_end(await self._checkpoint())

    async def end_turn(self, counted: schema.Usage | None = None) -> None:
        """Commit the turn's work. The turn and its cost are recorded even if the commit fails."""
        commit = None
        try:
            commit = await self.assignment.checkpoint()
        finally:
            await self._record_end(commit, counted)

    async def _record_end(self, commit: str | None, counted: schema.Usage | None = None) -> None:
        for step in self._steps.values():
            if step.recorded and not step.ended:
                result = Result("The turn ended before this call did.", is_error=True)
                await self.assignment.conversation.witness_result(step.recorded, result, commit)
        self._steps.clear()
        await self._reply((), counted)

    async def _follow(self, report: Report) -> Step | None:
        step = self._steps[report.tool_call_id]
        step.learn(report)
        # While it is pending, its arguments may still be coming.
        if step.ended or step.status == "pending":
            return None
        await self.begun(report)
        if step.status not in _ENDS:
            return None
        assert step.recorded
        step.ended = True
        commit = await self._checkpoint() if step.may_have_acted else None
        result = Result(self.assignment.hub.fit(step.output), is_error=step.status == "failed")
        await self.assignment.conversation.witness_result(step.recorded, result, commit)
        return step

    async def _checkpoint(self) -> str | None:
        # It is still at work, so a file may vanish under git's hands. The next one has it all.
        with suppress(EnvironmentProblem):
            return await self.assignment.checkpoint()
        return None

    def _hear(self, pieces: list[str], text: str) -> None:
        pieces.append(text)
        self._live_output.add(text)

    async def _reply(
        self, calls: tuple[ToolCall, ...], counted: schema.Usage | None = None
    ) -> None:
        said, thought = (self.assignment.hub.fit("".join(p)) for p in (self._said, self._thought))
        self._said, self._thought, self.last_words = [], [], said.strip() or self.last_words
        usage, cost = _usage(counted), self._new_cost()
        message = Message("assistant", said, calls, model=self.agent_spec.name, reasoning=thought)
        await self.assignment.conversation.witness_reply(Reply(message, usage, cost))
        self.agent_spec.meter.add(usage.computed or 0, cost or 0)
        self._live_output.clear()

    def _new_cost(self) -> float | None:
        if self._cost is None:
            return None
        # One that has loaded a session may count from nothing again.
        new = self._cost - self._charged if self._cost >= self._charged else self._cost
        self._charged = self._cost
        return new

    def _clean(self, text: str) -> str:
        return self.assignment.hub.redactor.redact(text)


def _usage(counted: schema.Usage | None) -> Usage:
    if counted is None:
        return Usage()
    cached = counted.cached_read_tokens
    read = counted.input_tokens + (cached or 0) + (counted.cached_write_tokens or 0)
    # Some count the cached tokens as part of the input, and some beside it.
    read = min(read, max(counted.total_tokens - counted.output_tokens, counted.input_tokens))
    return checked_usage(read, cached, max(counted.total_tokens - read, counted.output_tokens))
