"""vLLM's scheduler: continuous batching, chunked prefill, priorities and preemption."""

import heapq
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from benchmarks.simulator.cache import Cache, History
from subagents.admission.cache_size import CacheSize

# Seconds, assumed from an H100's bandwidth and arithmetic for a 27B model. None was measured.
STEP, TOKEN, SEQUENCE, CONTEXT_TOKEN, TOKEN_PAIR = 12e-3, 60e-6, 110e-6, 24e-9, 0.7e-9
TOKEN_FROM_CPU = 2.6e-6
MAX_BATCHED_TOKENS = 8192
MAX_SEQUENCES = 256


@dataclass(order=True, slots=True)
class Request:
    # The priority, then the time of arrival. Lower goes first.
    rank: tuple[int, float]
    history: History = field(compare=False)
    prompt: int = field(compare=False)
    # The prompt and the reply together.
    total: int = field(compare=False)
    on_reply: Callable[["Request"], None] = field(compare=False)
    cached: int | None = field(compare=False, default=None)
    prefilled: int = field(compare=False, default=0)


class Server:
    def __init__(self, size: CacheSize) -> None:
        self.cache = Cache(size)
        self.computed_tokens = 0
        self._steps = 0
        self._waiting: list[Request] = []
        self._prefilling: deque[Request] = deque()
        # A heap, by the step at which each reply ends.
        self._decoding: list[tuple[int, Request]] = []
        # The tokens that a step reads for all of those replies.
        self._context = 0

    @property
    def requests(self) -> int:
        return len(self._waiting) + len(self._prefilling) + len(self._decoding)

    def submit(self, request: Request) -> None:
        heapq.heappush(self._waiting, request)

    def run(self, horizon: float) -> tuple[float, list[Request]]:
        """Take a step, or all the decode steps before a reply ends or `horizon` seconds pass.

        Returns the seconds that they took, and the requests that ended.
        """
        batch = len(self._decoding)
        tokens, seconds, prefilled = self._prefill(MAX_BATCHED_TOKENS - batch)
        seconds += max(STEP, (tokens + batch) * TOKEN)
        seconds += batch * SEQUENCE + self._context * CONTEXT_TOKEN
        steps = 1
        if batch and not tokens:
            until_event = math.ceil(min(horizon / seconds, self._decoding[0][0] - self._steps))
            steps = max(until_event, 1)
        self._steps += steps
        self._context += steps * batch
        ended = self._end_replies()
        for request in prefilled:
            self._start_reply(request)
        return steps * seconds, ended

    def _prefill(self, budget: int) -> tuple[int, float, list[Request]]:
        """Returns the tokens computed, the seconds beyond those, and the prompts now complete."""
        tokens, seconds, complete = 0, 0.0, []
        while tokens < budget:
            if not self._prefilling:
                if (loaded := self._start_prompt(len(complete))) is None:
                    break
                seconds += loaded * TOKEN_FROM_CPU
            request = self._prefilling[0]
            count = min(request.prompt - request.prefilled, budget - tokens)
            seconds += SEQUENCE + count * (request.prefilled + count / 2) * TOKEN_PAIR
            request.prefilled += count
            tokens += count
            if request.prefilled == request.prompt:
                complete.append(self._prefilling.popleft())
        self.computed_tokens += tokens
        return tokens, seconds, complete

    def _start_prompt(self, started: int) -> int | None:
        """Start the next request if it fits. Returns the tokens that came from CPU memory."""
        if not self._waiting or len(self._decoding) + started >= MAX_SEQUENCES:
            return None
        request = self._waiting[0]
        if not (hits := self.cache.start(request.history, request.prompt)):
            return None
        on_gpu, in_all = hits
        request.prefilled = min(in_all, request.prompt - 1)
        if request.cached is None:
            request.cached = request.prefilled
        self._prefilling.append(heapq.heappop(self._waiting))
        return in_all - on_gpu

    def _start_reply(self, request: Request) -> None:
        """vLLM takes a reply's blocks one at a time. Here they are all taken at its start."""
        while not self.cache.extend(request.history, request.prompt, request.total):
            last = max(self._decoding, key=lambda each: each[1], default=None)
            if last is None or last[1] < request:
                self._preempt(request)
                return
            self._stop_reply(*last)
        self._context += request.prompt
        heapq.heappush(self._decoding, (self._steps + request.total - request.prompt, request))

    def _stop_reply(self, last_step: int, request: Request) -> None:
        self._decoding = [each for each in self._decoding if each[1] is not request]
        heapq.heapify(self._decoding)
        request.prompt = request.total - (last_step - self._steps)
        self._context -= request.prompt
        self._preempt(request)

    def _preempt(self, request: Request) -> None:
        self.cache.finish(request.history, request.prompt)
        self.submit(request)

    def _end_replies(self) -> list[Request]:
        ended = []
        while self._decoding and self._decoding[0][0] <= self._steps:
            _, request = heapq.heappop(self._decoding)
            self._context -= request.total
            self.cache.finish(request.history, request.total)
            ended.append(request)
        return ended
