"""Runs a reply's tool calls, and answers the calls that an earlier run left open."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from board.concurrency import task_group
from board.events import Feedback, FeedbackKind
from board.messages import ToolCall
from mcp_servers.board_server import ASK, BOARD, FINISH
from mcp_servers.hub.hub import CallResult, Hub, PermissionNeeded
from subagents.agent import Asked, Assignment, Finished, NeedsPermission, Outcome
from subagents.conversation import Conversation
from subagents.folder_rules import with_rules

_MAX_PARALLEL_CALLS = 8

_CUT_OFF = CallResult(
    "Not run: your reply hit the length limit. Make a shorter call.", is_error=True
)
_TOO_SOON = CallResult("Not finished: an earlier call failed. Deal with that first.", is_error=True)
_SKIPPED = CallResult(
    "Not run: the call before it had to wait. Call it again if need be.", is_error=True
)
_UNSEEN_EDITS = CallResult(
    "Not written: a person has changed this file since you saw it. Call read first.", is_error=True
)
_INTERRUPTED = CallResult(
    "Interrupted, outcome unknown. Check what it did, and call it again if need be.", is_error=True
)


async def act(assignment: Assignment) -> Outcome | None:
    """Run the open calls. A call that ends the run stays open: later feedback is its result."""
    results: list[CallResult] = []
    for batch in _batches(assignment.conversation.open_calls, assignment.hub):
        for call, result in zip(batch, await _run(batch, assignment), strict=True):
            if call.name == FINISH and any(earlier.is_error for earlier in results):
                result = _TOO_SOON
            if isinstance(result, NeedsPermission) or (
                call.name in (FINISH, ASK) and not result.is_error
            ):
                await _save(assignment, results)
                return _outcome(call, result)
            results.append(result)
    await _save(assignment, results)
    return None


async def refuse_cut_off(assignment: Assignment) -> None:
    conversation = assignment.conversation
    await conversation.add_results([_CUT_OFF] * len(conversation.open_calls))


async def resume(assignment: Assignment) -> None:
    conversation = assignment.conversation
    granted = await conversation.use_grant()
    if not (calls := conversation.open_calls):
        return
    if granted:
        result = await assignment.hub.call(calls[0].name, calls[0].arguments, granted=True)
        await _save(assignment, [result, *[_SKIPPED] * (len(calls) - 1)])
    elif answers := await conversation.unread_feedback(FeedbackKind.RESULT):
        await answer(conversation, answers)
    else:
        await conversation.add_results([_INTERRUPTED] * len(calls))


async def answer(conversation: Conversation, answers: Sequence[Feedback]) -> None:
    """Give the call that ended the run its result, and skip the calls after it."""
    skipped = [_SKIPPED] * (len(conversation.open_calls) - 1)
    await conversation.add_results([CallResult(""), *skipped], answers=answers)


def _batches(calls: Sequence[ToolCall], hub: Hub) -> Iterator[Sequence[ToolCall]]:
    """Adjacent read-only calls run in parallel, except the board's, whose order matters."""
    read_only = {tool.name for tool in hub.toolset.shown if tool.read_only and tool.server != BOARD}
    for is_read_only, group in groupby(calls, key=lambda call: call.name in read_only):
        run, size = list(group), _MAX_PARALLEL_CALLS if is_read_only else 1
        yield from (run[start : start + size] for start in range(0, len(run), size))


async def _run(
    batch: Sequence[ToolCall], assignment: Assignment
) -> list[CallResult | NeedsPermission]:
    async def run(call: ToolCall) -> CallResult | NeedsPermission:
        if assignment.conversation.would_overwrite_unseen_edits(call):
            return _UNSEEN_EDITS
        try:
            return await assignment.hub.call(call.name, call.arguments)
        except PermissionNeeded as request:
            return NeedsPermission(str(request))

    async with assignment.showing_commands(), task_group() as group:
        tasks = [group.create_task(run(call)) for call in batch]
    return [task.result() for task in tasks]


def _outcome(call: ToolCall, result: CallResult | NeedsPermission) -> Outcome:
    if isinstance(result, NeedsPermission):
        return result
    return Finished(result.text) if call.name == FINISH else Asked(result.text)


async def _save(assignment: Assignment, results: Sequence[CallResult]) -> None:
    conversation = assignment.conversation
    commit = await assignment.checkpoint() if any(result.acted for result in results) else None
    results_with_rules = with_rules(
        results, conversation.open_calls, assignment.folder_rules, conversation.messages
    )
    await conversation.add_results(list(results_with_rules), commit)
