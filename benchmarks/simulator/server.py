"""vLLM's scheduler: continuous batching, chunked prefill and priorities."""

import heapq
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from benchmarks.scheduling.stand_in.shapes import Shape
from benchmarks.simulator.cache import Cache, History
from subagents.admission.cache_size import Activity, CacheSize

MAX_BATCHED_TOKENS = 8192


@dataclass(order=True, slots=True)
class Request:
    # The priority, then the time of arrival. Lower goes first.
    rank: tuple[int, float]
    history: History = field(compare=False)
    prompt: int = field(compare=False)
    # The prompt and the reply together.
    total: int = field(compare=False)
    on_reply: Callable[["Request"], None] = field(compare=False)
    cached: int = field(compare=False, default=0)
    prefilled: int = field(compare=False, default=0)
    # When its prompt can be computed, which is after any load.
    started: float = field(compare=False, default=0)


class Server:
    def __init__(self, shape: Shape, size: CacheSize, max_sequences: int) -> None:
        self._times, self._max_sequences = shape.times, max_sequences
        self._load_seconds = shape.token_bytes * shape.times.loaded_byte
        self.cache = Cache(size)
        self.computed_tokens = self.decoded_tokens = self.loaded_tokens = 0
        # Summed over requests, as vLLM's metrics are.
        self._decode_seconds = self._prefill_seconds = 0.0
        self._steps = 0
        self._waiting: list[Request] = []
        # Copies from CPU memory take turns, beside the steps.
        self._loading: deque[Request] = deque()
        self._prefilling: deque[Request] = deque()
        # A heap, by the step at which each reply ends.
        self._decoding: list[tuple[int, Request]] = []
        # The tokens that a step reads for all of those replies.
        self._context = 0

    @property
    def activity(self) -> Activity:
        step = self._decode_seconds / self.decoded_tokens
        computed = step * self.computed_tokens / self._prefill_seconds
        return Activity(len(self._waiting) + self._running, computed, step / self._load_seconds)

    @property
    def _running(self) -> int:
        return len(self._loading) + len(self._prefilling) + len(self._decoding)

    def submit(self, request: Request) -> None:
        heapq.heappush(self._waiting, request)

    def run(self, now: float, horizon: float) -> tuple[float, list[Request]]:
        """Take a step, or all the decode steps before a reply ends or `horizon` seconds pass.

        Returns the seconds that they took, and the requests that ended.
        """
        times, batch = self._times, len(self._decoding)
        tokens, seconds, prefilled = self._prefill(now, MAX_BATCHED_TOKENS - batch)
        if self._loading:
            horizon = min(horizon, max(self._loading[0].started - now, 1e-6))
        if not batch and not tokens:
            return horizon, []
        seconds += max(times.weights, (tokens + batch) * times.token)
        seconds += batch * times.sequence + self._context * times.cached_token
        steps = 1
        if not tokens:
            until_event = math.ceil(min(horizon / seconds, self._decoding[0][0] - self._steps))
            steps = max(until_event, 1)
        self._steps += steps
        self._context += steps * batch
        self.decoded_tokens += steps * batch
        self._decode_seconds += steps * batch * seconds
        ended = self._end_replies()
        for request in prefilled:
            self._prefill_seconds += now + seconds - request.started
            self._start_reply(request)
        return steps * seconds, ended

    def _prefill(self, now: float, budget: int) -> tuple[int, float, list[Request]]:
        """Returns the tokens computed, the seconds beyond those, and the prompts now complete."""
        while self._loading and self._loading[0].started <= now:
            self._prefilling.append(self._loading.popleft())
        tokens, seconds, complete = 0, 0.0, []
        while tokens < budget:
            while not self._prefilling and self._start_prompt(now, len(complete)):
                pass
            if not self._prefilling:
                break
            request = self._prefilling[0]
            count = min(request.prompt - request.prefilled, budget - tokens)
            pairs = count * (request.prefilled + count / 2)
            seconds += self._times.sequence + pairs * self._times.token_pair
            request.prefilled += count
            tokens += count
            if request.prefilled == request.prompt:
                complete.append(self._prefilling.popleft())
        self.computed_tokens += tokens
        return tokens, seconds, complete

    def _start_prompt(self, now: float, started: int) -> bool:
        """Start the next request, if it fits."""
        if not self._waiting or self._running + started >= self._max_sequences:
            return False
        request = self._waiting[0]
        if not (hits := self.cache.start(request.history, request.total)):
            return False
        heapq.heappop(self._waiting)
        on_gpu, in_all = hits
        request.cached = request.prefilled = min(in_all, request.prompt - 1)
        if loaded := in_all - on_gpu:
            self.loaded_tokens += loaded
            begins = self._loading[-1].started if self._loading else now
            request.started = begins + loaded * self._load_seconds
            self._loading.append(request)
        else:
            request.started = now
            self._prefilling.append(request)
        return True

    def _start_reply(self, request: Request) -> None:
        self.cache.computed(request.history, request.prompt)
        self._context += request.prompt
        heapq.heappush(self._decoding, (self._steps + request.total - request.prompt, request))

    def _end_replies(self) -> list[Request]:
        ended = []
        while self._decoding and self._decoding[0][0] <= self._steps:
            _, request = heapq.heappop(self._decoding)
            self._context -= request.total
            self.cache.finish(request.history, request.total)
            ended.append(request)
        return ended
