"""A scripted `Model`, with no server. It takes the same steps as the scripted server."""

from collections import defaultdict

from board.messages import Message, ToolCall
from board.usage import Usage
from subagents.messages import Reply
from subagents.model import WindowFull


class ScriptedModel:
    """The nth request of a conversation gets the nth step. After the last step, that one repeats.

    A step is a `Step`, an exception to raise, or an async function from the request to either.
    `helper` is the script of each side conversation, and `summary` that of compaction's requests.
    With a window, it counts tokens and refuses a prompt that does not fit.
    """

    name = "scripted"

    def __init__(self, *steps, helper=(), summary=(), window=None):
        self.window = window
        self.overflows = 0
        self.requests, self.helper_requests = [], []
        self._steps, self._helper, self._summary = steps, helper, summary
        self._turns = defaultdict(int)

    async def complete(self, request, live_output):
        _check_calls_are_answered(request.messages)
        tokens = request.prefix.tokens + sum(message.tokens for message in request.messages)
        if self.window and tokens > self.window:
            self.overflows += 1
            raise WindowFull(f"The prompt does not fit the window of {self.window} tokens.")
        step = self._next_step(request)
        if callable(step):
            step = await step(request)
        if isinstance(step, Exception):
            raise step
        turn = self._turns[request.conversation]
        calls = tuple(ToolCall(f"c{turn}-{n}", *each) for n, each in enumerate(step.calls))
        message = Message("assistant", step.text, calls, reasoning=step.thought, model=self.name)
        usage = Usage(tokens, 0, message.tokens)
        return Reply(message, usage, cut_off=step.finish_reason == "length")

    def _next_step(self, request):
        if not request.prefix.tools:
            script = self._summary
        elif request.is_aside:
            script = self._helper
            self.helper_requests.append(request)
        else:
            script = self._steps
            self.requests.append(request)
        self._turns[request.conversation] += 1
        return script[min(self._turns[request.conversation], len(script)) - 1]

    @property
    def system(self):
        (text,) = {request.prefix.system for request in self.requests}
        return text

    @property
    def opening(self):
        return self.requests[0].messages[0].text

    @property
    def results(self):
        """The tool results in the last request."""
        return results_in(self.requests[-1])


def results_in(request):
    return [message.text for message in request.messages if message.role == "tool"]


def _check_calls_are_answered(messages):
    unanswered = []
    for message in messages:
        if message.role == "tool":
            assert message.call_id == unanswered.pop(0)
        else:
            assert not unanswered
            unanswered = [call.id for call in message.calls]
    assert not unanswered
