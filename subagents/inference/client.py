"""Sends requests to one model on one OpenAI-compatible server. `Replica` does the retrying."""

import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from typing import Any, Self

import httpx
from httpx_sse import EventSource, SSEError

from board.errors import EnvironmentProblem
from subagents.clock import waiting
from subagents.inference import wire
from subagents.inference.endpoint import Endpoint, is_header_value
from subagents.inference.probe import Probe, key_refused
from subagents.inference.stream import StreamedReply
from subagents.messages import Reply, Request
from subagents.model import LiveOutput, RequestRejected, WindowFull

# A request may sit in the server's queue, and then in prefill, long before its first token.
TIMEOUT = httpx.Timeout(10, read=1800, write=120, pool=None)

_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|max_model_len|prompt is too long|maximum allowed length",
    re.IGNORECASE,
)
_NO_TOOLS = re.compile(r"--enable-auto-tool-choice|--jinja|not support tool|support tool use")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class TransientError(Exception):
    """A failure that may be gone at the next try."""

    def __init__(self, why: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(why)
        self.status = status
        self.retry_after = retry_after


class Client:
    def __init__(self, http: httpx.AsyncClient, endpoint: Endpoint) -> None:
        self.http = http
        self.endpoint = endpoint
        self.probed = False

    @classmethod
    @asynccontextmanager
    async def open(cls, endpoint: Endpoint) -> AsyncIterator[Self]:
        url = _checked_url(endpoint)
        async with httpx.AsyncClient(
            verify=url.scheme == "https",  # loading certificates is slow, and plain HTTP needs none
            headers=_checked_headers(endpoint),
            timeout=TIMEOUT,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
            trust_env=url.host not in _LOOPBACK,  # a local server is reached without a proxy
        ) as http:
            yield cls(http, endpoint)

    @property
    def name(self) -> str:
        return str(self.endpoint.model)

    @property
    def window(self) -> int | None:
        return self.endpoint.window

    async def probe(self) -> None:
        if not self.probed:
            self.endpoint = await Probe(self.http, self.endpoint).run()
            self.probed = True

    async def complete(self, request: Request, live_output: LiveOutput) -> Reply:
        endpoint = self.endpoint
        while True:
            try:
                reply = await self._stream_within_window(wire.body(endpoint, request), live_output)
            except _Refusal as refusal:
                named = {part for part in wire.OPTIONAL if part in str(refusal)}
                if named <= endpoint.refused:
                    raise
                endpoint = replace(endpoint, refused=endpoint.refused | named)
            else:
                # Remember this only after a success: a refusal may name a part for another reason.
                refused = self.endpoint.refused | endpoint.refused
                self.endpoint = replace(self.endpoint, refused=refused)
                return reply

    async def _stream_within_window(self, body: dict[str, Any], live_output: LiveOutput) -> Reply:
        try:
            return await self._stream(body, live_output)
        except WindowFull:
            # The prompt's size was an estimate. With no max_tokens, the server uses what is left.
            unbounded = {name: value for name, value in body.items() if not name.startswith("max_")}
            return await self._stream(unbounded, live_output)

    async def _stream(self, body: dict[str, Any], live_output: LiveOutput) -> Reply:
        url = f"{self.endpoint.base_url}/chat/completions"
        try:
            with ExitStack() as queued:
                queued.enter_context(waiting())  # until the first chunk, the server may be stuck
                async with self.http.stream("POST", url, json=body) as response:
                    if response.is_success:
                        return await self._read_reply(response, live_output, queued.close)
                    await response.aread()
        except (SSEError, ValueError, TypeError, AttributeError, RecursionError) as error:
            raise TransientError(
                f"its reply is not a stream of chat chunks: {error}", 200
            ) from error
        except httpx.RequestError as error:
            raise TransientError(str(error) or type(error).__name__) from error
        raise self._failure(response.status_code, response.text, _retry_after(response))

    async def _read_reply(
        self, response: httpx.Response, live_output: LiveOutput, on_chunk: Callable[[], None]
    ) -> Reply:
        live_output.clear()
        reply, ended = StreamedReply(), False
        async for event in EventSource(response).aiter_sse():
            on_chunk()
            ended = ended or event.data == "[DONE]"
            if event.data and not ended:
                chunk = event.json()
                if error := chunk.get("error"):
                    code = error.get("code") if isinstance(error, dict) else None
                    raise self._failure(code if isinstance(code, int) else 500, event.data)
                live_output.add(reply.add(chunk))
        if not (ended or reply.finish_reason) or reply.finish_reason in ("abort", "error"):
            raise TransientError("its reply broke off")
        return reply.build(self.endpoint)

    def _failure(self, status: int, text: str, retry_after: float = 0) -> Exception:
        endpoint, detail = self.endpoint, f"HTTP {status}: {' '.join(text.split())[:400]}"
        cannot = f"The server at {endpoint.base_url} cannot run {endpoint.model!r} ({detail})."
        if status != 429 and _OVERFLOW.search(text):
            return WindowFull(
                "Even compacted, the conversation does not fit the model's window. "
                f"Shorten the card, or raise the window. {endpoint.kind.window_fix}"
            )
        if _NO_TOOLS.search(text):
            return EnvironmentProblem(cannot, endpoint.kind.tools_fix)
        if status in (408, 429) or status >= 500:
            return TransientError(detail, status, retry_after)
        if status in (401, 403):
            return key_refused(endpoint, status)
        if status in (402, 404, 405) or status < 400:
            return EnvironmentProblem(
                cannot, "Check the base URL, the model's name and your account."
            )
        return _Refusal(f"The model server refused the request ({detail}).")


class _Refusal(RequestRejected):
    """The server refused the request, perhaps because of a part in `wire.OPTIONAL`."""


def _checked_url(endpoint: Endpoint) -> httpx.URL:
    try:
        url = httpx.URL(endpoint.base_url)
        url.host.encode("idna")  # or a bad name would raise only when it is looked up
    except (httpx.InvalidURL, ValueError) as error:
        raise EnvironmentProblem(
            f"The model server's URL {endpoint.base_url[:200]!r} is not valid ({error}).",
            "Correct FLEET_BASE_URL, or base_url in fleet.toml.",
        ) from None
    return url


def _checked_headers(endpoint: Endpoint) -> dict[str, str]:
    """The values may come from variables, which the config's own validation has not seen."""
    headers = {name: value.strip() for name, value in endpoint.headers.items()}
    for name, value in headers.items():
        if not is_header_value(value):
            what = "The API key" if name == "Authorization" else f"The header {name}"
            # The value is left out, since it may be a secret.
            raise EnvironmentProblem(
                f"{what} for {endpoint.base_url} holds a line break or a character beyond ASCII.",
                "Set its variable again. Pasted text can bring invisible characters with it.",
            )
    return headers


def _retry_after(response: httpx.Response) -> float:
    """The header holds seconds, or a date."""
    given = response.headers.get("Retry-After", "")
    if re.fullmatch(r"\d+(\.\d+)?", given):
        return float(given)
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(given).timestamp() - time.time(), 0)
    return 0
