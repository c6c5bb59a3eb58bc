"""Runs one prompt of an ACP agent: follows its updates, answers its requests, and cancels it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from acp import schema

from board.messages import Message
from mcp_servers.board_server import ASK, FINISH
from mcp_servers.builtin import image_blocks
from mcp_servers.errors import ToolFailure
from mcp_servers.hub.hub import Call, CallResult, PermissionNeeded
from mcp_servers.permissions.policy import Verdict
from subagents.agent import Asked, Finished, GaveUp, NeedsPermission, Outcome
from subagents.external.session import AcpSession, PermissionRequest
from subagents.external.spec import AgentError, AgentFailure
from subagents.external.steps import Step
from subagents.external.transcript import AcpRecorder

_Result = TypeVar("_Result")
_SECONDS_TO_STOP = 10

_WAIT = CallResult("A person has been asked. End your turn: their word will be your next message.")
_NOTED = CallResult("Noted. End your turn now. If a check fails, you will be told.")


@dataclass
class Turn:
    session: AcpSession
    transcript: AcpRecorder
    # The requests that a person has approved, each for one call.
    grants: list[str]
    # The calls that were refused. ACP cannot carry a reason, so the next prompt gives it.
    refusals: list[str] = field(default_factory=list)
    _summary: str | None = None
    _waiting_for: Asked | NeedsPermission | None = None
    _cancelled: bool = False

    async def run(self, prompt: Message) -> Outcome | None:
        """Returns None if the agent needs another prompt to go on."""
        images = self.transcript.assignment.hub.outputs.images_among(prompt.images)
        try:
            async with self.session.prompting(prompt.text, image_blocks(images)):
                response = await self._follow()
        except AgentFailure as failure:
            if self._waiting_for:
                await self.transcript.end_turn()
                return self._waiting_for
            await self.transcript.abort_turn()
            # Some agents answer a cancellation with an error.
            if self._cancelled and isinstance(failure, AgentError):
                return None
            raise
        await self.transcript.end_turn()
        return self._waiting_for or (self._outcome(response.stop_reason) if response else None)

    async def call(self, name: str, arguments: dict[str, Any]) -> CallResult:
        """A call to one of the hub's tools."""
        if self._waiting_for:
            return _WAIT
        hub = self.transcript.assignment.hub
        result = await self._with_permission(partial(hub.call, name, arguments))
        if result and not result.is_error and name == FINISH:
            self._summary = result.text
            return _NOTED
        if result and not result.is_error and name == ASK:
            await self._stop_for_person(Asked(result.text))
        return result if result and not self._waiting_for else _WAIT

    async def _follow(self) -> schema.PromptResponse | None:
        agent_spec, assignment = self.transcript.agent_spec, self.transcript.assignment
        while item := await self.session.next(
            _SECONDS_TO_STOP if self._waiting_for else agent_spec.patience
        ):
            if isinstance(item, schema.PromptResponse):
                return item
            if isinstance(item, PermissionRequest):
                await self._answer_permission_request(item)
            elif step := await self.transcript.note(item):
                await self._check_unapproved_call(step)
                if (
                    await assignment.conversation.has_unread_remark()
                    or await assignment.is_paused()
                ):
                    await self._cancel()
        if self._waiting_for:
            return None
        raise agent_spec.timed_out()

    async def _answer_permission_request(self, request: PermissionRequest) -> None:
        steps = await self.transcript.record_request(request.call)
        allowed = await self._permit_all(steps)
        if not request.allowed.done():
            request.allowed.set_result(None if self._cancelled else allowed)

    async def _permit_all(self, steps: list[Step]) -> bool:
        # An approval is for one call, and lasts one turn. Two such calls could never run together.
        if sum(self._verdict(step) is Verdict.ASK for step in steps) > 1:
            self.refusals.append("Several of those calls need approval. Make one at a time.")
            return False
        for step in steps:
            if not await self._permit(step):
                return False
        return True

    async def _permit(self, step: Step) -> bool:
        call, hub = self._as_call(step), self.transcript.assignment.hub
        # The hub checks permission for its own tools when they are called.
        if self._cancelled or step.hub_tool in {tool.name for tool in hub.toolset.shown}:
            return True
        try:
            await self._with_permission(partial(hub.permit, call))
        except ToolFailure as refusal:
            self.refusals.append(hub.fit(f"{call}: {refusal}"))
            return False
        return True

    async def _check_unapproved_call(self, step: Step) -> None:
        """Ask a person if the agent has already run a call that the rules do not allow.

        An agent's own settings may let it act without asking for permission.
        """
        if step.asked or not step.had_side_effects:
            return
        call, hub = self._as_call(step), self.transcript.assignment.hub
        decision = hub.policy.decide(call.tool, call.arguments, read_only=False)
        if decision.verdict is not Verdict.ALLOW:
            done = f"{call.server} did not ask, and has already run {call} [{decision.rule}]."
            await self._stop_for_person(Asked(hub.fit(f"{done} How should it go on?")))

    def _verdict(self, step: Step) -> Verdict:
        call, policy = self._as_call(step), self.transcript.assignment.hub.policy
        return policy.decide(call.tool, call.arguments, read_only=call.read_only).verdict

    def _as_call(self, step: Step) -> Call:
        return step.for_policy(
            self.transcript.agent_spec.name, self.transcript.assignment.hub.policy
        )

    async def _with_permission(self, attempt: Callable[..., Awaitable[_Result]]) -> _Result | None:
        """Returns None if the call has to wait for a person's approval."""
        try:
            return await attempt()
        except PermissionNeeded as needed:
            if str(needed) not in self.grants:
                await self._stop_for_person(NeedsPermission(str(needed)))
                return None
            self.grants.remove(str(needed))
            return await attempt(granted=True)

    async def _stop_for_person(self, person: Asked | NeedsPermission) -> None:
        self._waiting_for = self._waiting_for or person
        await self._cancel()
        self.session.post(person)  # wakes `_follow`, which then uses the short time-out

    async def _cancel(self) -> None:
        if not self._cancelled:
            self._cancelled = True
            await self.session.cancel()

    def _outcome(self, stop_reason: str) -> Outcome | None:
        name, words = self.transcript.agent_spec.name, self.transcript.last_message
        if self._cancelled or stop_reason in ("max_tokens", "max_turn_requests"):
            return None
        if stop_reason == "refusal":
            return GaveUp(f"{name} refused the task. {words}".strip())
        # Some agents end their turn after a refusal, just as if they were done.
        if self.refusals and self._summary is None:
            return None
        if stop_reason == "cancelled":
            return GaveUp(f"{name} cancelled its own turn. {words}".strip())
        return Finished(self._summary or words)
