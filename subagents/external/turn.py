"""One prompt to an ACP agent: following it, settling what it asks for, and cutting it short."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from acp import schema

from mcp_servers.board_server import ASK, FINISH
from mcp_servers.builtin import ToolFailure
from mcp_servers.hub.hub import Call, PermissionNeeded, Result
from mcp_servers.permissions.policy import Verdict
from subagents.agent import Asked, Finished, GaveUp, NeedsPermission, Outcome
from subagents.external.session import PermissionRequest, Session
from subagents.external.spec import AgentError, AgentFailure
from subagents.external.steps import Step
from subagents.external.transcript import Transcript

_Result = TypeVar("_Result")
_SECONDS_TO_STOP = 10

_WAIT = Result("A person has been asked. End your turn: their word will be your next message.")
_NOTED = Result("Noted. End your turn now. If a check fails, you will be told.")


@dataclass
class Turn:
    session: Session
    transcript: Transcript
    # The requests that a person has approved, each for one call.
    grants: list[str]
    # What it has been refused, for its next prompt: ACP has no way to tell it why.
    refusals: list[str] = field(default_factory=list)
    _summary: str | None = None
    _wait: Asked | NeedsPermission | None = None
    _cancelled: bool = False

    async def run(self, text: str) -> Outcome | None:
        """None if it needs another prompt to go on."""
        try:
            async with self.session.prompting(text):
                response = await self._follow()
        except AgentFailure as fault:
            if self._wait:
                await self.transcript.end_turn()
                return self._wait
            await self.transcript.break_off()
            # Some agents answer a cancellation with an error.
            if self._cancelled and isinstance(fault, AgentError):
                return None
            raise
        await self.transcript.end_turn(response.usage if response else None)
        return self._wait or (self._outcome(response.stop_reason) if response else None)

    async def call(self, name: str, arguments: dict[str, Any]) -> Result:
        """A call to one of the hub's tools."""
        if self._wait:
            return _WAIT
        hub = self.transcript.assignment.hub
        result = await self._with_leave(partial(hub.call, name, arguments))
        if result and not result.is_error and name == FINISH:
            self._summary = result.text
            return _NOTED
        if result and not result.is_error and name == ASK:
            await self._wait_for(Asked(result.text))
        return result if result and not self._wait else _WAIT

    async def _follow(self) -> schema.PromptResponse | None:
        agent_spec = self.transcript.agent_spec
        while news := await self.session.next(
            _SECONDS_TO_STOP if self._wait else agent_spec.patience
        ):
            if isinstance(news, schema.PromptResponse):
                return news
            if isinstance(news, PermissionRequest):
                await self._settle(news)
            elif step := await self.transcript.note(news):
                await self._judge_unasked(step)
                if await self.transcript.assignment.conversation.owes_a_person():
                    await self._cancel()
        if self._wait:
            return None
        raise agent_spec.silent()

    async def _settle(self, request: PermissionRequest) -> None:
        step, hub = await self.transcript.begun(request.call), self.transcript.assignment.hub
        call, allowed, step.asked = self._as_call(step), True, True
        # A tool of the hub's is judged as it is called.
        if not self._cancelled and step.hub_tool not in {tool.name for tool in hub.toolset.shown}:
            try:
                await self._with_leave(partial(hub.permit, call))
            except ToolFailure as refusal:
                self.refusals.append(hub.fit(f"{call}: {refusal}"))
                allowed = False
        if not request.allowed.done():
            request.allowed.set_result(None if self._cancelled else allowed)

    async def _judge_unasked(self, step: Step) -> None:
        """Its own settings may let it act without asking. What rules would stop needs a person."""
        if step.asked or not step.reaches_out:
            return
        call, hub = self._as_call(step), self.transcript.assignment.hub
        decision = hub.policy.decide(call.tool, call.arguments, read_only=False)
        if decision.verdict is not Verdict.ALLOW:
            done = f"{call.server} did not ask, and has already run {call} [{decision.rule}]."
            await self._wait_for(Asked(hub.fit(f"{done} How should it go on?")))

    def _as_call(self, step: Step) -> Call:
        return step.for_policy(
            self.transcript.agent_spec.name, self.transcript.assignment.hub.policy
        )

    async def _with_leave(self, attempt: Callable[..., Awaitable[_Result]]) -> _Result | None:
        """None if it has to wait for a person."""
        try:
            return await attempt()
        except PermissionNeeded as needed:
            if str(needed) not in self.grants:
                await self._wait_for(NeedsPermission(str(needed)))
                return None
            self.grants.remove(str(needed))
            return await attempt(granted=True)

    async def _wait_for(self, person: Asked | NeedsPermission) -> None:
        self._wait = self._wait or person
        await self._cancel()
        self.session.tell(person)  # so that it is given no more than a moment to stop

    async def _cancel(self) -> None:
        if not self._cancelled:
            self._cancelled = True
            await self.session.cancel()

    def _outcome(self, stop_reason: str) -> Outcome | None:
        name, words = self.transcript.agent_spec.name, self.transcript.last_words
        if self._cancelled or stop_reason in ("max_tokens", "max_turn_requests"):
            return None
        if stop_reason == "refusal":
            return GaveUp(f"{name} refused the task. {words}".strip())
        # Some end their turn at a refusal, just as if they were done.
        if self.refusals and self._summary is None:
            return None
        if stop_reason == "cancelled":
            return GaveUp(f"{name} cancelled its own turn. {words}".strip())
        return Finished(self._summary or words)
